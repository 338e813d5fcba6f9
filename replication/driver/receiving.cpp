// What comes in: frames become messages for the core, once their entries are known to be good.
#include "replication/driver/driver.hpp"
#include "replication/format/messages.hpp"

namespace mayfly {
namespace {

// Indexing more records than this would hold up heartbeats, so it is done on the second thread.
constexpr size_t kMostInlineIndexed = 5000;
// The primary sends again whatever is dropped beyond it.
constexpr size_t kMostBacklogBytes = size_t{32} << 20;

}  // namespace

void Driver::onFrame(const std::string& peer, std::string_view frame) {
  // A primary that is alone has committed entries that the core has not seen, so nobody may depose it.
  if (!node_ || keeper_.isAlone() || hooks_.isCutOffFrom(peer)) return;
  ByteReader in(frame);
  in.expectFormat("a frame");
  if (in.choice(FrameKind::Note) == FrameKind::Note) return onNote(peer, in.document().view());
  const raft::Message message = readMessage(in, roll_.numberOf(peer), roll_);
  const std::string_view payload = in.rest();
  if (!payload.empty() && hooks_.isHoldingBack()) return;
  if (payload.empty() || !isPreparing_) return deliver(message, payload);
  if (backlogBytes_ > kMostBacklogBytes) return;
  backlogBytes_ += payload.size();
  backlog_.push_back({message, std::string(payload)});
}

void Driver::onBroken(const std::string& peer, std::string_view cause) {
  if (!cause.empty()) hooks_.warn(fmt::format("Closing the connection from member {}: {}", peer, cause));
  peers_.noteSilence(peer);
  if (node_) feed([&](raft::Node& node) { node.linkBroke(roll_.numberOf(peer)); });
}

// The core trusts its peers, and would take any of these for a fault of its own.
bool Driver::isPlausible(const raft::Message& message) const {
  if (!isLeader() || message.term != node_->term()) return true;
  if (const auto* accepted = std::get_if<raft::Accepted>(&message.body))
    return accepted->match <= node_->log().last().index;
  return !std::holds_alternative<raft::Append>(message.body) && !std::holds_alternative<raft::Chunk>(message.body) &&
         !std::holds_alternative<raft::StandNow>(message.body);
}

void Driver::deliver(const raft::Message& message, std::string_view payload) {
  catchUp();
  if (!isPlausible(message)) return carryOut();
  if (std::holds_alternative<raft::Chunk>(message.body)) return deliverChunk(message, payload);
  const auto* append = std::get_if<raft::Append>(&message.body);
  auto base = append != nullptr ? baseFor(*append) : Ref<const Snapshot>();
  if (!base) {
    node_->receive(message);
    return carryOut();
  }
  SchemaReader schemas(hooks_.restoreSchema);
  auto entries =
      payload.size() > kMostInlineBytes ? std::nullopt : applyEntries(payload, *base, schemas, kMostInlineIndexed);
  entries ? deliverEntries(message, std::move(*entries)) : prepareAside(message, payload, std::move(base));
}

// The data that the append's new entries follow. Null if the core will take none of them.
Ref<const Snapshot> Driver::baseFor(const raft::Append& append) const {
  if (!node_->log().holds(append.previous)) return {};
  const LogIndex first = node_->firstMissing(append);
  if (first > append.last.index || first <= node_->commitIndex()) return {};
  return keeper_.at(first - 1);
}

void Driver::deliverEntries(const raft::Message& message, ReceivedEntries entries) {
  const raft::Position last = std::get<raft::Append>(message.body).last;
  const auto isOfItsTerm = [&](const auto& entry) { return raft::Term{entry->position.term} == last.term; };
  if (entries.result->position.index != last.index || !std::ranges::all_of(entries.entries, isOfItsTerm))
    fail(ErrorCode::ProtocolError, "an append holds other entries than it names");
  const size_t bytes = bytesOf(entries.entries);
  received_ = std::move(entries);
  node_->receive(message);
  carryOut();
  received_ = {};
  hooks_.onReplayed(bytes);
}

void Driver::prepareAside(const raft::Message& message, std::string_view payload, Ref<const Snapshot> base) {
  isPreparing_ = true;
  transport_.runAside([this, delivery = Delivery{message, std::string(payload)}, base = std::move(base)] {
    std::function<void()> conclude;
    try {
      SchemaReader schemas(hooks_.restoreSchema);
      auto entries = applyEntries(delivery.payload, *base, schemas, std::numeric_limits<size_t>::max()).value();
      conclude = [this, message = delivery.message, from = base->position, entries = std::move(entries)]() mutable {
        catchUp();
        const auto now = baseFor(std::get<raft::Append>(message.body));
        if (!now || now->position != from || !isPlausible(message)) return carryOut();
        deliverEntries(message, std::move(entries));
      };
    } catch (const Error& error) {
      conclude = [error] { throw Error(error); };
    }
    transport_.post([this, conclude = std::move(conclude)] { resumeDeliveries(conclude); });
  });
}

void Driver::resumeDeliveries(const std::function<void()>& first) {
  isPreparing_ = false;
  try {
    first();
    while (!isPreparing_ && !backlog_.empty()) {
      const Delivery next = std::move(backlog_.front());
      backlog_.pop_front();
      backlogBytes_ -= next.payload.size();
      deliver(next.message, next.payload);
    }
  } catch (const Error& error) {
    hooks_.warn(fmt::format("Refusing the primary's entries: {}", error.message()));
    backlog_.clear();
    backlogBytes_ = 0;
  }
}

}  // namespace mayfly
