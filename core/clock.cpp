#include "core/clock.hpp"

#include <chrono>

namespace mayfly {

Date wallClockNow() {
  const auto sinceEpoch = std::chrono::system_clock::now().time_since_epoch();
  return {std::chrono::duration_cast<std::chrono::milliseconds>(sinceEpoch).count()};
}

Instant Instant::now() {
  const auto sinceStart = std::chrono::steady_clock::now().time_since_epoch();
  return {std::chrono::duration_cast<std::chrono::microseconds>(sinceStart).count()};
}

}  // namespace mayfly
