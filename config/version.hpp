// Mayfly's own release, and the mongod whose answers it gives.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace mayfly {

std::string_view mayflyVersion();

inline constexpr std::string_view kMongoVersion = "8.0.0";
inline constexpr std::array<int32_t, 4> kMongoVersionParts = {8, 0, 0, 0};
inline constexpr int32_t kWireVersion = 25;

}  // namespace mayfly
