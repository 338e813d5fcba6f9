// Acknowledgements: how far a primary's writes have spread, for the operations that wait on it.
//
// Invariant: a write is acknowledged only by the reign that admitted it. Indexes are reused after a rollback, so what
// a later reign says of one means nothing.
//
// The replication thread reports, and any thread may wait.
#pragma once

#include <atomic>
#include <mutex>

#include "replication/set_config.hpp"
#include "storage/engine.hpp"

namespace mayfly {

// Who must hold a write: a majority, unless it names a number or tags.
struct Quorum {
  int64_t members = 0;
  // For each tag, how many different values of it.
  DocView tags;

  bool isMajority() const { return members == 0 && tags.empty(); }
  // `held` has each configured member's last entry.
  bool isMetAt(LogIndex index, const SetConfig& config, std::span<const LogIndex> held) const;
};

class Acknowledgements {
 public:
  explicit Acknowledgements(const Engine& engine) : engine_(engine) {}

  // Waits until the quorum holds everything written so far. False if `until` came first.
  // Both throw PrimarySteppedDown if the reign of `term` ends short of it.
  bool awaitWrites(Operation& operation, int64_t term, const Quorum& quorum, Instant until);
  void awaitRead(Operation& operation, int64_t term, uint64_t read);
  // Waits until every member that the history can still serve holds everything, or until `until` or the reign's end.
  void awaitFollowers(Operation& operation, Instant until);
  // If so, everything written in the term has committed.
  bool isAloneIn(int64_t term) const { return term != 0 && aloneIn_ == term; }

  void report(int64_t term, LogIndex commit, bool isAlone, const SetConfigRef& config, std::span<const LogIndex> held);
  void confirmRead(uint64_t read);
  // After the last write, and before any is undone.
  void endReign();

 private:
  const Engine& engine_;
  // The term, while its primary is alone and so commits each write as it makes it.
  std::atomic<int64_t> aloneIn_{0};
  std::mutex mutex_;
  int64_t term_ = 0;
  // Set once the reign is over.
  std::optional<LogIndex> lastWritten_;
  LogIndex commit_ = 0;
  SetConfigRef config_;
  std::vector<LogIndex> held_;
  uint64_t confirmedRead_ = 0;
  // A majority's waiters do not wake for the slower members.
  WaitList onCommit_;
  WaitList onProgress_;
};

}  // namespace mayfly
