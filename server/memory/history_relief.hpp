// How much history to give up when memory is short. Usable on any thread.
//
// An entry shares its new documents with storage or with a later entry, so dropping it frees little more than the
// versions that it replaced. History that would free nothing is kept, however long it is.
#pragma once

#include <optional>
#include <vector>

#include "storage/log_entry.hpp"

namespace mayfly {

class Engine;

// The history's floor, as a fraction of the memory limit.
inline constexpr int64_t kHistoryFloorShare = 64;

struct HistoryRelief {
  int64_t wantedBytes = 0;
  // The floor: the newest entries that hold this much memory stay in any case.
  int64_t keptBytes = 0;
  // The most that the last moments may hold while no open stream needs them; nothing for no bound.
  std::optional<int64_t> mostRecentBytes;
  // Whether they may go altogether, and with them the consumers that are only a little behind.
  bool isUrgent = false;
  // The oldest unread entry of each stream that is behind, in order.
  std::vector<LogIndex> unread;
};

// The last entry to drop; 0 for none.
LogIndex lastEntryToForget(const Engine& engine, const HistoryRelief& relief);

}  // namespace mayfly
