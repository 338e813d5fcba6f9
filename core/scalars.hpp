// The BSON scalars that have no C++ type of their own. Plain values, usable on any thread.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <string>
#include <string_view>

namespace mayfly {

struct Date {
  int64_t millis = 0;  // since the Unix epoch
  auto operator<=>(const Date&) const = default;
};

struct Timestamp {
  uint32_t seconds = 0;
  uint32_t increment = 0;

  static constexpr Timestamp fromBits(uint64_t bits) {
    return {static_cast<uint32_t>(bits >> 32), static_cast<uint32_t>(bits)};
  }
  constexpr uint64_t bits() const { return uint64_t{seconds} << 32 | increment; }
  auto operator<=>(const Timestamp&) const = default;
};

struct ObjectId {
  std::array<char, 12> bytes{};

  static ObjectId generate();
  bool operator==(const ObjectId&) const = default;
};

struct Uuid {
  std::array<char, 16> bytes{};

  static Uuid generate();
  std::string_view view() const { return {bytes.data(), bytes.size()}; }
  std::string text() const;
  bool operator==(const Uuid&) const = default;
};

// Unpredictable, from the kernel.
uint64_t secureRandom();

}  // namespace mayfly
