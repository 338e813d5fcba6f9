#include "config/memory_limit.hpp"

#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <fstream>
#include <string>

#include "core/text.hpp"

namespace mayfly {
namespace {

// A container sees only the end of its own path, so the root is read too.
int64_t lowestLimitAlong(const std::string& mount, std::string group, const char* file, int64_t lowest) {
  while (true) {
    // "max" is not a number.
    if (int64_t limit = 0; std::ifstream(mount + group + file) >> limit) lowest = std::min(lowest, limit);
    const size_t slash = group.rfind('/');
    if (slash == std::string::npos) return lowest;
    group.resize(slash);
  }
}

}  // namespace

std::optional<int64_t> parseByteSize(std::string_view text) {
  double bytes = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), bytes, std::chars_format::fixed);
  if (error != std::errc()) return std::nullopt;
  std::string_view unit = text.substr(static_cast<size_t>(end - text.data()));
  if (unit.starts_with(' ')) unit.remove_prefix(1);
  for (const std::string prefix : {"", "K", "M", "G", "T"}) {
    const bool isUnit = equalIgnoringCase(unit, prefix) || equalIgnoringCase(unit, prefix + "B") ||
                        (!prefix.empty() && equalIgnoringCase(unit, prefix + "iB"));
    if (isUnit && bytes >= 0 && bytes <= static_cast<double>(kMostMemoryLimit)) return static_cast<int64_t>(bytes);
    bytes *= 1024;
  }
  return std::nullopt;
}

int64_t availableMemory() {
  int64_t available = int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE);
  std::ifstream groups("/proc/self/cgroup");
  // Each line is "id:controllers:path", and version 2 names no controller.
  for (std::string id, controllers, path;
       std::getline(groups, id, ':') && std::getline(groups, controllers, ':') && std::getline(groups, path);) {
    if (controllers.empty()) available = lowestLimitAlong("/sys/fs/cgroup", path, "/memory.max", available);
    if (controllers == "memory")
      available = lowestLimitAlong("/sys/fs/cgroup/memory", path, "/memory.limit_in_bytes", available);
  }
  return available;
}

int64_t defaultMemoryLimit() { return std::max(availableMemory() / 2, kLeastMemoryLimit); }

}  // namespace mayfly
