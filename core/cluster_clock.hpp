// The source of log timestamps and of `$clusterTime`. Usable on any thread.
// Ticks rise strictly, stay ahead of any gossiped time, and do not repeat after a restart within the same second.
#pragma once

#include <atomic>

#include "core/scalars.hpp"

namespace mayfly {

class ClusterClock {
 public:
  ClusterClock();

  Timestamp now() const { return Timestamp::fromBits(latest_.load()); }
  // Takes `count` consecutive times, and returns the last.
  Timestamp tick(Date wallTime, uint64_t count = 1);
  // Throws ClusterTimeFailsRateLimiter for a time more than a year ahead.
  void advanceTo(Timestamp gossiped);
  // For the time of an entry that the set has already accepted.
  void follow(Timestamp logged);

 private:
  std::atomic<uint64_t> latest_;
};

}  // namespace mayfly
