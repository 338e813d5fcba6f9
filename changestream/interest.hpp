// Interest: a coarse form of a stream's filter, which the dispatcher can index. Plain values.
//
// It keeps only equalities and `$in` on scalars. Whatever else a filter asks is left out, so every event that the
// filter accepts satisfies the interest, and the stream still applies the whole filter.
#pragma once

#include <string>
#include <vector>

#include "core/value.hpp"

namespace mayfly {

class Predicate;

// A hash, equal for equal values. Null, undefined and a missing value share one.
using ValueKey = size_t;
ValueKey keyOf(Value scalar);
// What an update shows at paths in `fullDocument`: a stream that has it looked up cannot be routed by it.
inline constexpr ValueKey kUnknownKey = 0;

// Holds if one of the event's values at the path has one of the keys.
struct KeyCondition {
  std::string path;
  // Sorted.
  std::vector<ValueKey> keys;
};

struct Interest {
  // Holds if all its conditions do.
  using Clause = std::vector<KeyCondition>;

  // Holds if any clause does. The default is one empty clause: everything.
  std::vector<Clause> clauses{1};
  // Whether the filter names the operation type `lock_released`.
  bool wantsLockEvents = false;

  struct Rules {
    bool comparesStringsExactly = true;
    bool updatesHaveFullDocument = false;
    bool updatesAreDescribed = true;
  };
  // Narrows it by a filter that events must pass as well.
  void require(const Predicate& filter, Rules rules);
};

inline constexpr std::string_view kLockReleased = "lock_released";

}  // namespace mayfly
