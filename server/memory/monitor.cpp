#include "server/memory/monitor.hpp"

#include <pthread.h>

#include <algorithm>

#include "server/memory/history_relief.hpp"
#include "server/node.hpp"

namespace mayfly {
namespace {

constexpr int64_t kMegabyte = int64_t{1} << 20;
// It looks again before writers at this speed could reach the warning mark.
constexpr int64_t kFloodBytesPerMilli = kMegabyte;
constexpr int64_t kLeastMillis = 10;
constexpr int64_t kMostMillis = 250;
constexpr int64_t kRestPerWork = 5;
constexpr int64_t kMillisBetweenAnnouncements = 1000;

}  // namespace

MemoryMonitor::~MemoryMonitor() {
  stopping_ = true;
  runner_.wake();
  thread_.join();
}

void MemoryMonitor::run() {
  pthread_setname_np(pthread_self(), "memory");
  while (!stopping_) {
    const Instant started = Instant::now();
    const int64_t millis = look();
    // A long history takes a while to weigh, which must not come to fill a core.
    const int64_t rest = std::min(Instant::now().millisSince(started) * kRestPerWork, kMostMillis);
    runner_.park(Instant::now().plusMillis(std::max(millis, rest)));
  }
}

int64_t MemoryMonitor::look() {
  MemoryBudget& memory = node_.memory;
  const MemoryBudget::Marks marks = memory.marks();
  const MemoryReading reading = memory.measureAndPurge();
  if (memory.used() > marks.warn) shrinkHistory(node_);
  node_.replica.reportMemoryPressure(memory.used() > marks.reject);
  announce();
  return std::clamp((marks.warn - reading.resident) / kFloodBytesPerMilli, kLeastMillis, kMostMillis);
}

void MemoryMonitor::announce() {
  const MemoryBudget::Marks marks = node_.memory.marks();
  const int64_t used = node_.memory.used();
  const Level belowFull = used > marks.warn ? Level::Warning : Level::Normal;
  const Level level = isMemoryFull(node_) ? Level::Full : belowFull;
  if (level == announced_ || Instant::now() < nextAnnouncement_) return;
  announced_ = level;
  nextAnnouncement_ = Instant::now().plusMillis(kMillisBetweenAnnouncements);
  const std::string usage = fmt::format("{} MB of {} MB", used / kMegabyte, marks.limit / kMegabyte);
  switch (level) {
    case Level::Normal: return node_.log.info(fmt::format("Memory is below the warning mark again: {}", usage));
    case Level::Warning: return node_.log.warn(fmt::format("Memory is past the warning mark: {}", usage));
    case Level::Full:
      return node_.log.warn(fmt::format("Memory is at the reject mark, so writes are refused: {}", usage));
  }
}

}  // namespace mayfly
