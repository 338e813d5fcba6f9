// The compressors of OP_COMPRESSED. Pure functions.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace mayfly {

enum class Compressor : uint8_t { Noop = 0, Snappy = 1, Zlib = 2, Zstd = 3 };

inline std::optional<Compressor> compressorWithId(uint8_t id) {
  return id <= static_cast<uint8_t>(Compressor::Zstd) ? std::optional(static_cast<Compressor>(id)) : std::nullopt;
}
inline bool isCompressorName(std::string_view name) { return name == "snappy" || name == "zlib" || name == "zstd"; }

std::string compress(Compressor compressor, std::string_view plain);
// False unless it fills `plain` exactly.
bool decompress(Compressor compressor, std::string_view packed, std::span<char> plain);

}  // namespace mayfly
