// What goes out: the core's messages with their entries or chunks, and the images that resyncs are cut from.
#include "replication/driver/driver.hpp"
#include "replication/format/messages.hpp"

namespace mayfly {
namespace {

// Copying more than this would hold up heartbeats, so it is done on the second thread.
constexpr size_t kMostInlineBytes = size_t{2} << 20;
// The core sends again whatever is dropped beyond it.
constexpr size_t kMostEncodingsAside = 64;

}  // namespace

template <typename Write>
void Driver::sendFrame(const std::string& peer, Lane lane, FrameKind kind, Write&& write,
                       std::shared_ptr<const std::string> attached) {
  std::string* outbox = hooks_.isCutOffFrom(peer) ? nullptr : transport_.outbox(peer, lane);
  if (outbox == nullptr) return;
  ByteWriter out(*outbox);
  out.putCounted(
      [&] {
        out.put(format_);
        out.put(kind);
        write(out);
      },
      attached ? attached->size() : 0);
  if (attached) transport_.attach(peer, lane, std::move(attached));
}

void Driver::send(const raft::Message& message) {
  if (const auto* chunk = std::get_if<raft::Chunk>(&message.body)) {
    const auto pinned = pins_.find(chunk->resync);
    if (pinned == pins_.end() || encodingsAside_ >= kMostEncodingsAside) return;
    const auto payload = std::make_shared<std::string>();
    return sendAfter(message, payload, [payload, writer = pinned->second.writer, number = chunk->number] {
      ByteWriter out(*payload);
      writer->putChunk(out, number);
    });
  }
  const auto* append = std::get_if<raft::Append>(&message.body);
  if (append != nullptr && append->last != append->previous) return sendEntries(message, *append);
  sendFrame(roll_.nameOf(message.to.member), Lane::Control, FrameKind::Raft,
            [&](ByteWriter& out) { putMessage(out, message, roll_); });
}

void Driver::sendEntries(const raft::Message& message, const raft::Append& append) {
  const std::pair range(append.previous, append.last);
  if (encodingsAside_ >= kMostEncodingsAside) return;
  if (auto payload = largeBatch_.lock(); payload && largeBatchRange_ == range)
    return sendAfter(message, std::move(payload), [] {});
  if (batchRange_ != range || encodingsAside_ > 0) {
    // If the history has just moved on, or a step-down has undone them, the message is as good as lost.
    auto entries = engine_.log().read(append.previous.index + 1, append.last.index);
    if (!entries || entries->size() != append.last.index - append.previous.index) return;
    size_t bytes = 0;
    for (const auto& entry : *entries) bytes += entry->bytes;
    // A small batch must not overtake a large one.
    if (bytes > kMostInlineBytes || encodingsAside_ > 0) {
      const auto payload = std::make_shared<std::string>();
      largeBatchRange_ = range;
      largeBatch_ = payload;
      return sendAfter(message, payload, [payload, bytes, format = format_, entries = std::move(*entries)] {
        payload->reserve(bytes);
        ByteWriter out(*payload);
        putEntries(out, entries, EntryForm::ToApply, format);
      });
    }
    batchRange_ = range;
    batch_.clear();
    ByteWriter out(batch_);
    putEntries(out, *entries, EntryForm::ToApply, format_);
  }
  sendFrame(roll_.nameOf(message.to.member), Lane::Bulk, FrameKind::Raft, [&](ByteWriter& out) {
    putMessage(out, message, roll_);
    out.putBytes(batch_);
  });
}

void Driver::sendAfter(const raft::Message& message, std::shared_ptr<std::string> payload, std::function<void()> fill) {
  ++encodingsAside_;
  transport_.runAside([this, message, payload = std::move(payload), fill = std::move(fill)] {
    fill();
    transport_.post([this, message, payload] {
      --encodingsAside_;
      const auto putHead = [&](ByteWriter& out) { putMessage(out, message, roll_); };
      sendFrame(roll_.nameOf(message.to.member), Lane::Bulk, FrameKind::Raft, putHead, payload);
    });
  });
}

void Driver::sendNote(const std::string& peer, const Document& note) {
  sendFrame(peer, Lane::Control, FrameKind::Note, [&](ByteWriter& out) { out.put(note); });
}

DataImage Driver::imageOf(Ref<const Snapshot> snapshot, bool withHistory) const {
  const LogPosition position = snapshot->position;
  DataImage image{std::move(snapshot), position, {}, engine_.nextRecordId()};
  // Writers may drop the oldest entry between the two calls.
  while (withHistory) {
    const LogPosition start = engine_.log().window().start;
    if (start.index >= position.index) break;
    if (auto entries = engine_.log().read(start.index + 1, position.index)) {
      image.historyStart = start;
      image.history = std::move(*entries);
      break;
    }
  }
  return image;
}

void Driver::pin(const raft::Pin& pin) {
  pins_[pin.resync] = {pin.last};
  pinHistory();
  transport_.runAside([this, resync = pin.resync, format = format_, image = imageOf(keeper_.at(pin.snapshot), true),
                       tail = engine_.log().read(pin.snapshot + 1, pin.last).value()]() mutable {
    auto writer = std::make_shared<const ImageWriter>(std::move(image), std::move(tail), format);
    transport_.post([this, resync, writer = std::move(writer)] {
      const auto pinned = pins_.find(resync);
      if (pinned == pins_.end()) return;
      pinned->second.writer = writer;
      feed([&](raft::Node& node) { node.pinned(resync, writer->chunkCount()); });
    });
  });
}

void Driver::unpin(raft::ResyncId resync) {
  transport_.runAside([dear = std::move(pins_.at(resync).writer)] {});
  pins_.erase(resync);
  pinHistory();
}

void Driver::pinHistory() { keeper_.pinAfter(pins_.empty() ? CommitLog::kNone : pins_.begin()->second.last); }

}  // namespace mayfly
