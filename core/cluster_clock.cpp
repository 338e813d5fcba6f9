#include "core/cluster_clock.hpp"

#include <algorithm>
#include <ctime>

#include "core/clock.hpp"
#include "core/error.hpp"

namespace mayfly {
namespace {

constexpr int64_t kMaxDriftSeconds = int64_t{365} * 24 * 3600;

// No earlier process can have ticked more than once a nanosecond.
Timestamp seed() {
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  return {static_cast<uint32_t>(now.tv_sec), static_cast<uint32_t>(now.tv_nsec)};
}

}  // namespace

ClusterClock::ClusterClock() : latest_(seed().bits()) {}

Timestamp ClusterClock::tick(Date wallTime, uint64_t count) {
  const uint64_t floor = Timestamp{static_cast<uint32_t>(wallTime.millis / 1000), 0}.bits();
  uint64_t latest = latest_.load();
  while (!latest_.compare_exchange_weak(latest, std::max(latest, floor) + count)) continue;
  return Timestamp::fromBits(std::max(latest, floor) + count);
}

void ClusterClock::advanceTo(Timestamp gossiped) {
  if (gossiped <= now()) return;
  if (gossiped.seconds > wallClockNow().millis / 1000 + kMaxDriftSeconds) {
    fail(ErrorCode::ClusterTimeFailsRateLimiter, "New cluster time {} is too far from this node's wall clock",
         gossiped.seconds);
  }
  follow(gossiped);
}

void ClusterClock::follow(Timestamp logged) {
  uint64_t latest = latest_.load();
  while (latest < logged.bits() && !latest_.compare_exchange_weak(latest, logged.bits())) continue;
}

}  // namespace mayfly
