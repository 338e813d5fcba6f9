// Wall time for what users see, and steady time for deadlines. Usable on any thread.
#pragma once

#include <cstdint>
#include <limits>

#include "core/scalars.hpp"

namespace mayfly {

Date wallClockNow();

// A point in steady time. It stands in for std::chrono, which would add a third of a second to every compilation.
struct Instant {
  int64_t micros = 0;

  static Instant now();
  static constexpr Instant never() { return {std::numeric_limits<int64_t>::max()}; }
  // Saturates at never().
  Instant plusMillis(int64_t millis) const {
    return millis >= (never().micros - micros) / 1000 ? never() : Instant{micros + millis * 1000};
  }
  int64_t microsSince(Instant earlier) const { return micros - earlier.micros; }
  int64_t millisSince(Instant earlier) const { return microsSince(earlier) / 1000; }
  auto operator<=>(const Instant&) const = default;
};

}  // namespace mayfly
