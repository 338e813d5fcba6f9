// A fixed set of values under a collation, sorted for lookup. It views the values' bytes.
// Immutable and usable on any thread.
#pragma once

#include <vector>

#include "core/compare.hpp"
#include "core/operation.hpp"

namespace mayfly {

class ValueSet {
 public:
  ValueSet(ArrayView values, const Collator* collator, Operation& operation);

  bool contains(Value value) const;
  // In order. Of values that are equal, the first stays.
  const std::vector<Value>& values() const { return values_; }

 private:
  std::vector<Value> values_;
  const Collator* collator_;
};

}  // namespace mayfly
