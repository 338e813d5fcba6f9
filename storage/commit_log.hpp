// CommitLog: the recent entries, with consecutive indexes and rising timestamps. The oldest are dropped to keep it
// within a bound in bytes, but never the newest. Appends come under the writer lock; any thread may read.
#pragma once

#include <deque>
#include <mutex>
#include <optional>
#include <vector>

#include "storage/log_entry.hpp"

namespace mayfly {

using LogEntries = std::vector<Ref<const LogEntry>>;

class CommitLog {
 public:
  explicit CommitLog(size_t maxBytes) : maxBytes_(maxBytes) {}

  // Moves what no longer fits into `evicted`, for the caller to free outside its lock.
  void append(Ref<const LogEntry> entry, LogEntries& evicted);

  // The entries from `first` to `last`, or as many as there are. Nothing if `first` has been dropped.
  std::optional<LogEntries> read(LogIndex first, LogIndex last) const;
  // The last entry at or before a time: the data as of then. Nothing if entries after it have been dropped.
  // Index 0 stands for the time before the first entry.
  std::optional<LogPosition> positionAt(Timestamp time) const;

  struct Window {
    LogPosition oldest;
    LogPosition newest;
    size_t bytes = 0;
    size_t maxBytes = 0;
  };
  Window window() const;
  // From any thread. Drops committed entries before their time, to free memory.
  void dropThrough(LogIndex index);

 private:
  const size_t maxBytes_;
  mutable std::mutex mutex_;
  std::deque<Ref<const LogEntry>> entries_;
  size_t bytes_ = 0;
  LogPosition lastDropped_;
};

}  // namespace mayfly
