#include "server/memory/gauge.hpp"

#include <unistd.h>

#include <algorithm>
#include <fstream>

// Weak, because a build has either jemalloc or a sanitizer's allocator.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
[[gnu::weak]] int mallctl(const char* name, void* value, size_t* valueSize, void* newValue, size_t newSize);
[[gnu::weak]] size_t __sanitizer_get_current_allocated_bytes();
}
// NOLINTEND(readability-identifier-naming)

namespace mayfly {
namespace {

int64_t allocatorStatistic(const char* name) {
  size_t value = 0;
  size_t size = sizeof value;
  mallctl(name, &value, &size, nullptr, 0);
  return static_cast<int64_t>(value);
}

}  // namespace

MemoryReading readMemory() {
  // A sanitizer's shadow, quarantine and larger code are not the server's to bound.
  if (__sanitizer_get_current_allocated_bytes != nullptr) {
    constexpr int64_t kPlainProgramBytes = int64_t{12} << 20;
    const int64_t live = kPlainProgramBytes + static_cast<int64_t>(__sanitizer_get_current_allocated_bytes());
    return {live, live, 0};
  }
  const int64_t pageBytes = sysconf(_SC_PAGESIZE);
  int64_t mappedPages = 0;
  int64_t residentPages = 0;
  int64_t filePages = 0;
  std::ifstream("/proc/self/statm") >> mappedPages >> residentPages >> filePages;
  const int64_t resident = residentPages * pageBytes;
  if (mallctl == nullptr) return {resident, resident, 0};

  // Writing the epoch brings the statistics up to date.
  uint64_t epoch = 1;
  mallctl("epoch", nullptr, nullptr, &epoch, sizeof epoch);
  const int64_t ofFiles = filePages * pageBytes;
  const int64_t ofStacks = std::max<int64_t>(resident - ofFiles - allocatorStatistic("stats.resident"), 0);
  // Arena 4096 stands for all of them.
  return {allocatorStatistic("stats.allocated") + allocatorStatistic("stats.metadata") + ofFiles + ofStacks, resident,
          allocatorStatistic("stats.arenas.4096.pdirty") * pageBytes};
}

void releaseFreePages() {
  if (mallctl != nullptr) mallctl("arena.4096.purge", nullptr, nullptr, nullptr, 0);
}

void resumePurgingAfterFork() {
  bool purges = true;
  if (mallctl != nullptr) mallctl("background_thread", nullptr, nullptr, &purges, sizeof purges);
}

}  // namespace mayfly
