// The memory limit as users write it, and as it is when they do not.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace mayfly {

inline constexpr int64_t kLeastMemoryLimit = int64_t{1} << 20;
inline constexpr int64_t kMostMemoryLimit = int64_t{1} << 50;

// Bytes from text such as "256MB", "1.5g" or "4 GiB"; each unit is 1,024 of the one before.
// Nothing if it is malformed or past kMostMemoryLimit.
std::optional<int64_t> parseByteSize(std::string_view text);

// The machine's memory, or the lowest limit on this process's cgroup and its ancestors.
int64_t availableMemory();
int64_t defaultMemoryLimit();

}  // namespace mayfly
