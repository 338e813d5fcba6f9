// Unaligned reads and writes. BSON and the wire protocol are little-endian; sortable keys are big-endian.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <string>

namespace mayfly {

static_assert(std::endian::native == std::endian::little);

template <typename T>
T load(const char* from) {
  T value;
  std::memcpy(static_cast<void*>(&value), from, sizeof value);
  return value;
}

template <typename T>
void store(char* to, T value) {
  std::memcpy(to, static_cast<const void*>(&value), sizeof value);
}

inline uint64_t loadBigEndian(const char* from) { return __builtin_bswap64(load<uint64_t>(from)); }

inline void appendBigEndian(std::string& out, uint64_t value) {
  char bytes[sizeof value];
  store(bytes, __builtin_bswap64(value));
  out.append(bytes, sizeof bytes);
}

}  // namespace mayfly
