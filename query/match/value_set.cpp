#include "query/match/value_set.hpp"

#include <algorithm>

namespace mayfly {

ValueSet::ValueSet(ArrayView values, const Collator* collator, Operation& operation) : collator_(collator) {
  values_.reserve(values.count());
  for (const Value value : values) values_.push_back(value);
  std::stable_sort(values_.begin(), values_.end(), [&](Value a, Value b) {
    operation.tick();
    return compareValues(a, b, collator) < 0;
  });
  values_.erase(std::unique(values_.begin(), values_.end(), ValueEqual{collator}), values_.end());
}

std::optional<size_t> ValueSet::find(Value value) const {
  const auto found = std::lower_bound(values_.begin(), values_.end(), value, ValueLess{collator_});
  if (found == values_.end() || compareValues(*found, value, collator_) != 0) return std::nullopt;
  return found - values_.begin();
}

}  // namespace mayfly
