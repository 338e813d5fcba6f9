// PastSnapshots serves reads at an earlier time. It takes the committed snapshot and undoes the log's entries on a
// copy, so writers pay nothing for it. The last few results are kept, since a session reads at one time again and
// again. Usable on any thread.
#pragma once

#include <deque>
#include <mutex>

#include "core/clock.hpp"
#include "storage/snapshot.hpp"

namespace mayfly {

class Engine;

class PastSnapshots {
 public:
  explicit PastSnapshots(Engine& engine) : engine_(engine) {}

  // Throws SnapshotTooOld once the history no longer reaches back that far.
  Ref<const Snapshot> at(Operation& operation, Timestamp time);
  // For a snapshot whose time a client has just been told.
  void remember(Ref<const Snapshot> snapshot);
  // Lets go of those that have been kept for a while, or that history has passed.
  void sweep();
  // When the history has been replaced by another.
  void clear();

 private:
  struct Kept {
    Ref<const Snapshot> snapshot;
    Instant since;
  };

  Ref<const Snapshot> nearestAtOrAfter(LogIndex index, Ref<const Snapshot> latest);
  void undo(Snapshot& snapshot, const Change& change);

  Engine& engine_;
  std::mutex mutex_;
  std::deque<Kept> kept_;
};

}  // namespace mayfly
