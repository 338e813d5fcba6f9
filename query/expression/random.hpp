// Fast pseudo-random numbers for sampling (SplitMix64); not for secrets. Belongs to one query.
#pragma once

#include "core/scalars.hpp"

namespace mayfly {

class Random {
 public:
  // At least 0 and below 1.
  double fraction() {
    // Seeded on first use, since most queries never ask.
    if (state_ == 0) state_ = secureRandom();
    uint64_t bits = state_ += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return static_cast<double>((bits ^ bits >> 31) >> 11) * 0x1p-53;
  }

 private:
  uint64_t state_ = 0;
};

}  // namespace mayfly
