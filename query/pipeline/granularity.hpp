// The series of preferred numbers to which $bucketAuto rounds its boundaries. Immutable once made.
#pragma once

#include <vector>

#include "core/arena.hpp"

namespace mayfly {

class Granularity {
 public:
  // Throws for a name that is none of mongod's.
  explicit Granularity(std::string_view name);

  // The nearest number of the series that is strictly above, or below. Zero and infinity stay as they are.
  // `number` is not negative or NaN. A decimal result lives in the arena.
  Value above(Value number, Arena& arena) const { return round(number, true, arena); }
  Value below(Value number, Arena& arena) const { return round(number, false, arena); }

 private:
  Value round(Value number, bool up, Arena& arena) const;

  // One decade of the series. Empty for the powers of two.
  std::vector<double> decade_;
};

}  // namespace mayfly
