#include "server/memory/history_relief.hpp"

#include <algorithm>

#include "server/node.hpp"

namespace mayfly {
namespace {

// For a consumer that is reconnecting, and so has no stream to show its position.
constexpr int64_t kRecentMillis = 2000;
constexpr int64_t kKeptForStreamsMillis = 5000;
// As fractions of the limit.
constexpr int64_t kFloorShare = 64;
constexpr int64_t kRecentShare = 8;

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

bool isUrgent(const MemoryBudget& memory) { return memory.used() > memory.ceiling(Urgency::UnderWay); }

int64_t bytesHeldAlone(const LogEntry& entry, const Snapshot& data) {
  size_t shared = 0;
  for (const Change& change : entry.changes) {
    const Collection* collection = change.after ? data.find(change.ns()) : nullptr;
    if (collection != nullptr && collection->schema().uuid == change.schema->uuid) shared += change.after.size();
  }
  return static_cast<int64_t>(entry.bytes - std::min(shared, entry.bytes));
}

// The oldest entry of the newest ones that hold `keptBytes`; 0 if all of them hold less.
LogIndex floorOfBytes(const CommitLog& log, const Snapshot& data, int64_t keptBytes) {
  const CommitLog::Window window = log.window();
  if (static_cast<int64_t>(window.bytes) <= keptBytes) return 0;
  const LogIndex oldest = window.oldest.index;
  LogIndex floor = data.position.index + 1;
  while (floor > oldest) {
    const auto entries = log.read(floor - std::min(floor - oldest, CommitLog::kEntriesPerRead), floor - 1);
    if (!entries || entries->empty()) break;
    for (auto entry = entries->rbegin(); entry != entries->rend(); ++entry, --floor) {
      keptBytes -= bytesHeldAlone(**entry, data);
      if (keptBytes < 0) return std::min(floor, data.position.index);
    }
  }
  return 0;
}

// The last entry to drop; 0 for none.
LogIndex lastEntryToForget(const Engine& engine, const HistoryRelief& relief) {
  const CommitLog& log = engine.log();
  const auto data = engine.committed();
  const Date now = wallClockNow();
  std::optional<LogIndex> recentFloor;
  const auto isSpared = [&](const LogEntry& entry) {
    const int64_t age = now.millis - entry.wallTime.millis;
    if (relief.isUrgent || age >= kKeptForStreamsMillis) return false;
    if (std::ranges::binary_search(relief.unread, entry.position.index)) return true;
    if (age >= kRecentMillis) return false;
    if (!recentFloor) recentFloor = relief.mostRecentBytes ? floorOfBytes(log, *data, *relief.mostRecentBytes) : 0;
    return entry.position.index >= *recentFloor;
  };

  const LogIndex floor = floorOfBytes(log, *data, relief.keptBytes);
  LogIndex last = 0;
  int64_t freed = 0;
  for (LogIndex next = log.window().oldest.index; next < floor; next += CommitLog::kEntriesPerRead) {
    for (const auto& entry :
         log.read(next, std::min(next + CommitLog::kEntriesPerRead, floor) - 1).value_or(LogEntries())) {
      if (freed >= relief.wantedBytes || isSpared(*entry)) return last;
      freed += bytesHeldAlone(*entry, *data);
      last = entry->position.index;
    }
  }
  return last;
}

}  // namespace

bool isMemoryFull(const Node& node) {
  const MemoryBudget::Marks marks = node.memory.marks();
  return node.memory.used() > marks.reject - marks.limit / 100;
}

void shrinkHistory(Node& node) {
  MemoryBudget& memory = node.memory;
  const MemoryBudget::Marks marks = memory.marks();
  const int64_t used = memory.used();
  HistoryRelief relief{
      .wantedBytes = used - marks.warn, .keptBytes = marks.limit / kFloorShare, .isUrgent = isUrgent(memory)};
  if (isMemoryFull(node)) relief.mostRecentBytes = marks.limit / kRecentShare;
  if (!relief.isUrgent) relief.unread = node.broker.consumers().oldestUnreadEntries();
  const LogIndex last = lastEntryToForget(node.engine, relief);
  if (last == 0) return;
  node.engine.forgetHistoryThrough(last);
  memory.measure();
}

void relieveUrgentShortage(Node& node) {
  if (!isUrgent(node.memory)) return;
  node.memory.measureAndPurge();
  if (isUrgent(node.memory)) shrinkHistory(node);
}

}  // namespace mayfly
