#include "storage/commit_log.hpp"

namespace mayfly {

void CommitLog::append(Ref<const LogEntry> entry, LogEntries& evicted) {
  const std::lock_guard lock(mutex_);
  MAYFLY_INVARIANT(entry->position.index == lastDropped_.index + entries_.size() + 1);
  bytes_ += entry->bytes;
  entries_.push_back(std::move(entry));
  while (bytes_ > maxBytes_ && entries_.size() > 1) {
    bytes_ -= entries_.front()->bytes;
    lastDropped_ = entries_.front()->position;
    evicted.push_back(std::move(entries_.front()));
    entries_.pop_front();
  }
}

std::optional<LogEntries> CommitLog::read(LogIndex first, LogIndex last) const {
  const std::lock_guard lock(mutex_);
  if (first <= lastDropped_.index) return std::nullopt;
  last = std::min<LogIndex>(last, lastDropped_.index + entries_.size());
  LogEntries found;
  for (LogIndex index = first; index <= last; ++index) found.push_back(entries_[index - lastDropped_.index - 1]);
  return found;
}

std::optional<LogPosition> CommitLog::positionAt(Timestamp time) const {
  const std::lock_guard lock(mutex_);
  if (time < lastDropped_.timestamp) return std::nullopt;
  const auto notLater = [&](const Ref<const LogEntry>& entry) { return entry->position.timestamp <= time; };
  const auto later = std::partition_point(entries_.begin(), entries_.end(), notLater);
  return later == entries_.begin() ? lastDropped_ : (*std::prev(later))->position;
}

void CommitLog::dropThrough(LogIndex index) {
  // Freed after the mutex is released.
  LogEntries evicted;
  const std::lock_guard lock(mutex_);
  while (lastDropped_.index < index && entries_.size() > 1) {
    bytes_ -= entries_.front()->bytes;
    lastDropped_ = entries_.front()->position;
    evicted.push_back(std::move(entries_.front()));
    entries_.pop_front();
  }
}

CommitLog::Window CommitLog::window() const {
  const std::lock_guard lock(mutex_);
  return {entries_.front()->position, entries_.back()->position, bytes_, maxBytes_};
}

}  // namespace mayfly
