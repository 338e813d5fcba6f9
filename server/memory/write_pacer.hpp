// WritePacer: keeps one run of writes within the memory budget. That is a command's, or all that a secondary replays.
//
// A rewritten document is held twice more for a while: its old version in the history, and its new one on the way to
// the secondaries. Both come free without anybody's help, so a writer that outruns them waits, and is refused only for
// what stays. Belongs to whoever writes.
#pragma once

#include <cstddef>

#include "storage/growth_guard.hpp"

namespace mayfly {

struct Node;

class WritePacer final : public GrowthGuard {
 public:
  explicit WritePacer(Node& node) : node_(node) {}
  WritePacer(const WritePacer&) = delete;
  WritePacer& operator=(const WritePacer&) = delete;
  ~WritePacer() { endReservation(); }

  // Keeps this much from other commands, until its writes have taken it or the reservation ends.
  void reserve(size_t bytes);
  void endReservation() { release(reservedBytes_); }
  void admit(Operation& operation, std::span<const RecordWrite> writes) override;
  // For entries from the primary, which can neither wait nor be refused.
  void noteReplayed(size_t bytes);

 private:
  void release(size_t bytes);
  // Counts them as spent. True now and then, when it is time to see whether history has to go.
  bool spendOnHistory(size_t bytes);
  void makeRoom(Operation& operation);

  Node& node_;
  size_t reservedBytes_ = 0;
  size_t uncheckedBytes_ = 0;
};

}  // namespace mayfly
