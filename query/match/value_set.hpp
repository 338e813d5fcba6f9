// A fixed set of values under a collation, sorted for lookup. It views the values' bytes.
// Immutable and usable on any thread.
#pragma once

#include <optional>
#include <vector>

#include "core/compare.hpp"
#include "core/operation.hpp"

namespace mayfly {

class ValueSet {
 public:
  ValueSet(ArrayView values, const Collator* collator, Operation& operation);

  // Where an equal value is in values().
  std::optional<size_t> find(Value value) const;
  bool contains(Value value) const { return find(value).has_value(); }
  // In order. Of values that are equal, the first stays.
  const std::vector<Value>& values() const { return values_; }

 private:
  std::vector<Value> values_;
  const Collator* collator_;
};

}  // namespace mayfly
