#include "replication/format/messages.hpp"

#include "replication/raft/options.hpp"

namespace mayfly {
namespace {

using namespace raft;

// Far beyond any real term or index, and far from overflow.
constexpr uint64_t kHighestNumber = uint64_t{1} << 60;

template <typename T, typename Any>
concept Is = std::same_as<std::remove_const_t<T>, Any>;

// One list of each body's fields serves both directions.
void fields(auto& io, Is<Probe> auto& body) { io(body.nonce); }
void fields(auto& io, Is<ProbeReply> auto& body) { io(body.nonce); }
void fields(auto& io, Is<VoteRequest> auto& body) {
  io(body.ballot, body.preVote, body.attempt, body.last, body.roster);
}
void fields(auto& io, Is<VoteReply> auto& body) { io(body.preVote, body.attempt, body.granted); }
void fields(auto& io, Is<Append> auto& body) {
  io(body.sequence, body.previous, body.last, body.opening, body.bytes, body.commit);
}
void fields(auto& io, Is<Accepted> auto& body) { io(body.sequence, body.match, body.isFrozen); }
void fields(auto& io, Is<Rejected> auto& body) { io(body.sequence, body.last, body.commit, body.needsResync); }
void fields(auto& io, Is<Chunk> auto& body) { io(body.resync, body.number, body.count, body.image); }
void fields(auto& io, Is<ChunkReply> auto& body) { io(body.resync, body.received); }
void fields(auto& /*io*/, Is<StandNow> auto& /*body*/) {}

void require(bool isSound) {
  if (!isSound) fail(ErrorCode::ProtocolError, "a peer's message contradicts itself");
}

class FieldWriter {
 public:
  FieldWriter(ByteWriter& out, const Roll& roll) : out_(out), roll_(roll) {}

  void operator()(const auto&... values) { (put(values), ...); }

 private:
  void put(const auto& scalar) { out_.put(scalar); }
  void put(const Incarnation& incarnation) { (*this)(incarnation.high, incarnation.low); }
  void put(const Position& position) { (*this)(position.term, position.index); }
  void put(const MembershipRef& list) { out_.put(list ? roll_.encode(*list) : Document()); }
  void put(const std::shared_ptr<const raft::Log>& log) {
    const auto segments = log->segmentsFrom(log->start().index);
    (*this)(log->start(), segments.front().membership);
    out_.putCount(segments.size() - 1);
    for (const Segment& segment : segments.subspan(1)) (*this)(segment.term, segment.first, segment.membership);
    (*this)(log->last().index, log->bytesBetween(log->start().index, log->last().index));
  }

  ByteWriter& out_;
  const Roll& roll_;
};

class FieldReader {
 public:
  FieldReader(ByteReader& in, Roll& roll) : in_(in), roll_(roll) {}

  void operator()(auto&... values) { (read(values), ...); }

 private:
  void read(bool& flag) { flag = in_.flag(); }
  void read(uint64_t& number) { require((number = in_.number<uint64_t>()) < kHighestNumber); }
  void read(Ballot& ballot) { ballot = in_.choice(Ballot::Forced); }
  void read(Term& term) {
    uint64_t number = 0;
    read(number);
    term = static_cast<Term>(number);
  }
  void read(Incarnation& incarnation) { incarnation = {in_.number<uint64_t>(), in_.number<uint64_t>()}; }
  void read(Position& position) { (*this)(position.term, position.index); }
  void read(MembershipRef& list) {
    if (const Document encoded = in_.document()) list = std::make_shared<Membership>(roll_.decode(encoded.view()));
  }
  void read(std::shared_ptr<const raft::Log>& image) {
    Position start;
    MembershipRef first;
    (*this)(start, first);
    require(first != nullptr);
    auto log = std::make_shared<raft::Log>(start, std::move(first), Options{}.batchBytes / 4);
    for (uint32_t left = in_.count(); left > 0; --left) {
      Segment segment;
      (*this)(segment.term, segment.first, segment.membership);
      require(segment.membership && segment.first > log->last().index && segment.term >= log->last().term);
      if (segment.first - 1 > log->last().index) log->extendTo(segment.first - 1, 0);
      log->openSegment(segment.term, std::move(segment.membership));
    }
    uint64_t last = 0;
    uint64_t bytes = 0;
    (*this)(last, bytes);
    if (last > log->last().index) log->extendTo(last, bytes);
    image = std::move(log);
  }

  ByteReader& in_;
  Roll& roll_;
};

template <size_t Kind = 0>
Body emptyBody(size_t kind) {
  if constexpr (Kind < std::variant_size_v<Body>) {
    return kind == Kind ? Body(std::in_place_index<Kind>) : emptyBody<Kind + 1>(kind);
  } else {
    fail(ErrorCode::ProtocolError, "{} is no known kind of message", kind);
  }
}

void check(const Message& message) {
  require(static_cast<bool>(message.from.incarnation));
  if (const auto* append = std::get_if<Append>(&message.body)) {
    require(append->last.index >= append->previous.index && append->last.term <= message.term);
    require(append->opening ? append->last.index > append->previous.index && append->last.term >= append->previous.term
                            : append->last.term == append->previous.term);
  } else if (const auto* chunk = std::get_if<Chunk>(&message.body)) {
    require(chunk->count >= 2 && chunk->number < chunk->count && chunk->image->last().term == message.term);
  }
}

}  // namespace

void putMessage(ByteWriter& out, const Message& message, const Roll& roll) {
  FieldWriter io(out, roll);
  io(message.from.incarnation, message.to.incarnation, message.term, static_cast<uint8_t>(message.body.index()));
  std::visit([&](const auto& body) { fields(io, body); }, message.body);
}

Message readMessage(ByteReader& in, MemberId sender, Roll& roll) {
  FieldReader io(in, roll);
  Message message{.from = {sender}, .to = {Roll::kSelf}};
  io(message.from.incarnation, message.to.incarnation, message.term);
  message.body = emptyBody(in.number<uint8_t>());
  std::visit([&](auto& body) { fields(io, body); }, message.body);
  check(message);
  return message;
}

}  // namespace mayfly
