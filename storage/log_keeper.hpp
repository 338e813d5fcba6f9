// LogKeeper: what replication does to an Engine. It opens and closes it to writers, adds the entries of other
// members, undoes entries, and moves the commit point.
//
// Invariant: the committed snapshot is at or before the latest one, in the same history.
//
// For one thread, which may sleep on the writer lock.
#pragma once

#include <deque>
#include <functional>

#include "storage/engine.hpp"

namespace mayfly {

// Entries of another member, and the data that they lead to.
struct ReceivedEntries {
  LogEntries entries;
  Ref<const Snapshot> result;
  std::vector<Displaced> displaced;
  RecordId highestRecord = 0;
};

// Committed data with the history before it: what a resync or a snapshot file brings.
struct DataImage {
  Ref<const Snapshot> snapshot;
  LogPosition historyStart;
  // From after `historyStart` up to the snapshot.
  LogEntries history;
  RecordId nextRecord = 1;
};

class LogKeeper {
 public:
  // Closes the gate. The engine has had no write.
  LogKeeper(Engine& engine, AppendListener& listener);

  // Closing returns once every write that had passed the gate is in the log.
  void setGate(WriteGate gate);
  // Lets writers commit by themselves, unless an entry has yet to commit. Says whether they now do.
  bool standAlone();
  bool isAlone() const { return engine_.isAlone_; }

  // The latest snapshot. It is kept, since the commit point tends to stop where a batch has ended.
  Ref<const Snapshot> mark();
  // The data at an entry from the commit point on.
  Ref<const Snapshot> at(LogIndex index) const;
  void commitThrough(LogIndex index);

  // Appends an empty entry of this term, and leaves the gate paused unless it is closed. `beforehand` runs under the
  // same lock, after the last write.
  void appendEmpty(int64_t term, const std::function<void()>& beforehand);
  // These three need a closed gate.
  void append(ReceivedEntries received);
  void truncateAfter(LogIndex index);
  // Returns what it replaces, which may be dear to free.
  DataImage install(const DataImage& image);
  void pinAfter(LogIndex index) { engine_.log_.pinAfter(index); }

 private:
  void endSolitude();
  void publishCommitted(Ref<const Snapshot> snapshot);

  Engine& engine_;
  // After the commit point, in order.
  std::deque<Ref<const Snapshot>> marks_;
};

}  // namespace mayfly
