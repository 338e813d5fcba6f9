#include "replication/format/messages.hpp"
#include "replication/set_config.hpp"
#include "tests/unit/support.hpp"

namespace mayfly {
namespace {

using namespace raft;

constexpr Term kTerm{5};
constexpr Term kEarlier{4};
constexpr Term kLater{6};
constexpr Incarnation kSender{1, 2};

class Conversation {
 public:
  Conversation() {
    const std::vector<std::string> hosts{"self:1", "other:1"};
    roll_.nameSelf(hosts.front());
    list_ = std::make_shared<const Membership>(roll_.listOf(SetConfig::ofHosts("set", hosts, {})));
  }

  const MembershipRef& list() const { return list_; }

  std::shared_ptr<const raft::Log> imageEndingIn(Term term) const {
    auto log = std::make_shared<raft::Log>(Position{kEarlier, 10}, list_, 1024);
    log->extendTo(12, 0);
    log->openSegment(term, list_);
    log->extendTo(20, 700);
    return log;
  }

  std::string encode(const Body& body, Incarnation from = kSender) const {
    std::string bytes;
    ByteWriter out(bytes);
    putMessage(out, {{1, from}, {Roll::kSelf, {3, 4}}, kTerm, body}, roll_);
    return bytes;
  }

  Message decode(std::string_view bytes) {
    ByteReader in(bytes);
    return readMessage(in, 1, roll_);
  }

  bool refuses(std::string_view bytes) {
    return errorOf([&] { decode(bytes); }) == ErrorCode::ProtocolError;
  }

  std::vector<Body> oneOfEachKind() const {
    return {Probe{7},
            ProbeReply{7},
            VoteRequest{Ballot::Founding, true, 2, {kEarlier, 9}, list_},
            VoteReply{false, 2, true},
            Append{3, {kEarlier, 9}, {kTerm, 11}, list_, 200, 8},
            Accepted{3, 11, true},
            Rejected{3, {kEarlier, 8}, {kEarlier, 6}, true},
            Chunk{1, 2, 3, imageEndingIn(kTerm)},
            ChunkReply{1, 2},
            StandNow{}};
  }

 private:
  Roll roll_;
  MembershipRef list_;
};

}  // namespace

TEST_CASE_METHOD(Conversation, "each kind of peer message is read as it was written, and refused if cut anywhere") {
  REQUIRE(oneOfEachKind().size() == std::variant_size_v<Body>);
  for (const Body& body : oneOfEachKind()) {
    CAPTURE(body.index());
    const std::string bytes = encode(body);
    const Message read = decode(bytes);
    CHECK(read.term == kTerm);
    CHECK(encode(read.body, read.from.incarnation) == bytes);
    for (size_t length = 0; length < bytes.size(); ++length)
      REQUIRE(errorOf([&] { decode(bytes.substr(0, length)); }) != ErrorCode::Ok);
  }
}

TEST_CASE_METHOD(Conversation, "a peer message needs a sender, a known kind, and numbers below 2 to the 60") {
  CHECK(refuses(encode(StandNow{}, {})));
  std::string ofNextKind = encode(StandNow{});
  ++ofNextKind.back();
  CHECK(refuses(ofNextKind));
  constexpr uint64_t kTooHigh = uint64_t{1} << 60;
  CHECK_FALSE(refuses(encode(Probe{kTooHigh - 1})));
  CHECK(refuses(encode(Probe{kTooHigh})));
}

TEST_CASE_METHOD(Conversation, "an append runs forward, and changes term only where it opens a segment") {
  const auto isRefused = [&](Position previous, Position last, const MembershipRef& opening) {
    return refuses(encode(Append{1, previous, last, opening}));
  };
  CHECK_FALSE(isRefused({kTerm, 9}, {kTerm, 9}, nullptr));
  CHECK(isRefused({kTerm, 9}, {kTerm, 8}, nullptr));
  CHECK(isRefused({kEarlier, 9}, {kTerm, 10}, nullptr));
  CHECK_FALSE(isRefused({kEarlier, 9}, {kTerm, 10}, list()));
  CHECK(isRefused({kEarlier, 9}, {kTerm, 9}, list()));
  CHECK(isRefused({kTerm, 9}, {kEarlier, 10}, list()));
  CHECK(isRefused({kTerm, 9}, {kLater, 10}, list()));
}

TEST_CASE_METHOD(Conversation, "a chunk is one of at least two, from a log that ends in its sender's term") {
  const auto isRefused = [&](uint64_t number, uint64_t count, Term last) {
    return refuses(encode(Chunk{1, number, count, imageEndingIn(last)}));
  };
  CHECK_FALSE(isRefused(1, 2, kTerm));
  CHECK(isRefused(2, 2, kTerm));
  CHECK(isRefused(0, 1, kTerm));
  CHECK(isRefused(1, 2, kEarlier));
  CHECK(isRefused(1, 2, kLater));
}

}  // namespace mayfly
