// Engine: the current snapshot, the log that led to it, and the one way to change both, which is a Commit.
//
// Invariants:
// - The log's newest entry is the published snapshot's position, except inside Commit::publish.
// - Nothing suspends while holding the writer lock, and an I/O thread never sleeps on it.
//
// Usable on any thread.
#pragma once

#include <atomic>
#include <mutex>

#include "core/cluster_clock.hpp"
#include "storage/commit_log.hpp"
#include "storage/dropped_collections.hpp"
#include "storage/intents.hpp"
#include "storage/root_slot.hpp"

namespace mayfly {

class CommitListener {
 public:
  // The commit point has moved. Called on the committing thread, so it must be quick.
  virtual void onCommit() = 0;

 protected:
  ~CommitListener() = default;
};

class Engine {
 public:
  struct Options {
    size_t historyBytes = size_t{128} * 1024 * 1024;
  };

  explicit Engine(Options options);

  Ref<const Snapshot> latest() const { return root_.take(); }
  // The newest snapshot that a majority holds. This node is a set of one, so that is the latest.
  Ref<const Snapshot> committed() const { return latest(); }
  const CommitLog& log() const { return log_; }
  void forgetHistoryThrough(LogIndex index) { log_.dropThrough(index); }
  ClusterClock& clock() { return clock_; }
  DroppedCollections& dropped() { return dropped_; }
  RecordId newRecordId() { return nextRecordId_.fetch_add(1, std::memory_order_relaxed); }
  // Before any commit on another thread; null to stop listening once those have ended.
  void setListener(CommitListener* listener) { listener_ = listener; }

  // The latest snapshot, after an empty entry if that is needed to bring the log up to `time`.
  // Throws InvalidOptions for a time that the cluster's clock has not reached.
  Ref<const Snapshot> reach(Operation& operation, Timestamp time);

 private:
  friend class WriterLock;
  friend class Commit;

  std::mutex writer_;
  Intents intents_;
  ClusterClock clock_;
  RootSlot root_;
  CommitLog log_;
  DroppedCollections dropped_;
  std::atomic<RecordId> nextRecordId_{1};
  CommitListener* listener_ = nullptr;
};

class WriterLock {
 public:
  // Spins briefly, then moves the operation to a worker to wait there.
  WriterLock(Engine& engine, Operation& operation);
  // For clean-up that cannot suspend.
  explicit WriterLock(Engine& engine) : engine_(engine), lock_(engine.writer_) {}

  Intents& intents() { return engine_.intents_; }
  void unlock() { lock_.unlock(); }

 protected:
  Engine& engine() { return engine_; }

 private:
  Engine& engine_;
  std::unique_lock<std::mutex> lock_;
};

// Changes a private copy of the latest snapshot. Unless publish() is called, nothing has happened.
class Commit : public WriterLock {
 public:
  Commit(Engine& engine, Operation& operation);

  // With the changes added so far.
  const Snapshot& draft() const { return *draft_; }
  bool isEmpty() const { return entry_->changes.empty() && entry_->endedSessions.empty(); }

  // The write is current and breaks no unique index.
  void add(const Ref<const Schema>& schema, RecordWrite& write);
  void add(Change catalogChange, std::vector<Index> built = {});
  void recordSession(Ref<SessionRecord> record);
  void endSession(const Uuid& session);

  // Appends one log entry, makes the draft the latest snapshot, and releases the lock.
  void publish();

 private:
  Ref<Snapshot> draft_;
  Ref<LogEntry> entry_ = makeRef<LogEntry>();
  struct Displaced {
    Ref<const Collection> collection;
    bool dropped;
  };
  std::vector<Displaced> displaced_;
};

}  // namespace mayfly
