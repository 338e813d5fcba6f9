#include "storage/log_keeper.hpp"

#include "storage/replay.hpp"

namespace mayfly {
namespace {

// Each holds the tree nodes that later writes have copied. Beyond these, a snapshot is rebuilt from the log.
constexpr size_t kMostMarks = 256;

}  // namespace

LogKeeper::LogKeeper(Engine& engine, AppendListener& listener) : engine_(engine) {
  const WriterLock lock(engine_);
  engine_.replicator_ = &listener;
  engine_.gate_ = WriteGate::Closed;
  endSolitude();
}

void LogKeeper::endSolitude() {
  if (!isAlone()) return;
  const auto latest = engine_.latest();
  engine_.committedRoot_.publish(makeRef<Snapshot>(*latest));
  engine_.log_.keepAfter(latest->position.index);
  engine_.isAlone_ = false;
}

void LogKeeper::setGate(WriteGate gate) {
  if (engine_.gate_.exchange(gate) == gate) return;
  // Only closing waits for the writer lock, behind which a large commit could hold up heartbeats.
  if (gate == WriteGate::Closed) {
    const WriterLock lock(engine_);
    endSolitude();
  }
  engine_.steered_.wakeAll();
}

bool LogKeeper::standAlone() {
  if (isAlone()) return true;
  const WriterLock lock(engine_);
  if (engine_.committed()->position != engine_.latest()->position) return false;
  engine_.isAlone_ = true;
  engine_.committedRoot_.publish(makeRef<Snapshot>());
  engine_.log_.keepAfter(CommitLog::kNone);
  return true;
}

Ref<const Snapshot> LogKeeper::mark() {
  auto latest = engine_.latest();
  const bool isNew = marks_.empty() || marks_.back()->position.index < latest->position.index;
  if (!isAlone() && isNew && marks_.size() < kMostMarks) marks_.push_back(latest);
  return latest;
}

Ref<const Snapshot> LogKeeper::at(LogIndex index) const {
  if (auto latest = engine_.latest(); latest->position.index == index) return latest;
  const auto later = std::ranges::upper_bound(marks_, index, {}, [](const auto& mark) { return mark->position.index; });
  auto base = later == marks_.begin() ? engine_.committed() : *std::prev(later);
  if (base->position.index == index) return base;
  Replay replay(*base);
  const LogEntries entries = engine_.log_.read(base->position.index + 1, index).value();
  for (const auto& entry : entries) replay.redo(*entry);
  MAYFLY_INVARIANT(replay.draft().position.index == index);
  return replay.takeResult();
}

void LogKeeper::commitThrough(LogIndex index) {
  if (!isAlone() && index > engine_.committed()->position.index) publishCommitted(at(index));
}

void LogKeeper::publishCommitted(Ref<const Snapshot> snapshot) {
  const LogIndex index = snapshot->position.index;
  const auto replaced = engine_.committedRoot_.publish(std::move(snapshot));
  engine_.log_.keepAfter(index);
  if (engine_.listener_ != nullptr) engine_.listener_->onCommit();
  engine_.steered_.wakeAll();
  while (!marks_.empty() && marks_.front()->position.index <= index) marks_.pop_front();
}

void LogKeeper::appendEmpty(int64_t term, const std::function<void()>& beforehand) {
  LogEntries evicted;
  const WriterLock lock(engine_);
  beforehand();
  endSolitude();
  if (engine_.gate_ == WriteGate::Open) engine_.gate_ = WriteGate::Paused;
  auto result = makeRef<Snapshot>(*engine_.latest());
  result->position.term = term;
  engine_.append(makeRef<LogEntry>(), std::move(result), evicted);
  mark();
}

void LogKeeper::append(ReceivedEntries received) {
  engine_.clock_.follow(received.result->position.timestamp);
  if (received.highestRecord >= engine_.nextRecordId_) engine_.nextRecordId_ = received.highestRecord + 1;
  for (auto& [collection, dropped] : received.displaced) engine_.dropped_.add(std::move(collection), dropped);
  LogEntries evicted;
  {
    const WriterLock lock(engine_);
    for (auto& entry : received.entries) engine_.log_.append(std::move(entry), evicted);
    engine_.root_.publish(std::move(received.result));
  }
  mark();
  engine_.steered_.wakeAll();
}

void LogKeeper::truncateAfter(LogIndex index) {
  if (engine_.latest()->position.index == index) return;
  auto restored = makeRef<Snapshot>(*at(index));
  while (!marks_.empty() && marks_.back()->position.index > index) marks_.pop_back();
  LogEntries evicted;
  const WriterLock lock(engine_);
  engine_.root_.publish(std::move(restored));
  engine_.log_.truncateAfter(index, evicted);
}

DataImage LogKeeper::install(const DataImage& image) {
  engine_.clock_.follow(image.snapshot->position.timestamp);
  engine_.nextRecordId_ = std::max(engine_.nextRecordId(), image.nextRecord);
  marks_.clear();
  DataImage replaced;
  {
    const WriterLock lock(engine_);
    engine_.log_.replace(image.historyStart, image.history, replaced.history);
    replaced.snapshot = engine_.root_.publish(image.snapshot);
  }
  publishCommitted(image.snapshot);
  return replaced;
}

}  // namespace mayfly
