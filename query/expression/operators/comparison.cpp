#include <algorithm>

#include "core/compare.hpp"
#include "query/expression/operators/families.hpp"

namespace mayfly {
namespace {

int compare(const OperatorCall& call) {
  const auto [a, b] = call.evaluate<2>();
  return compareValues(a, b, call.frame().collator());
}

constexpr Operator kOperators[] = {
    {"$cmp", exactly(2), [](const OperatorCall& call) -> Value { return std::clamp(compare(call), -1, 1); }},
    {"$eq", exactly(2), [](const OperatorCall& call) -> Value { return compare(call) == 0; }},
    {"$gt", exactly(2), [](const OperatorCall& call) -> Value { return compare(call) > 0; }},
    {"$gte", exactly(2), [](const OperatorCall& call) -> Value { return compare(call) >= 0; }},
    {"$lt", exactly(2), [](const OperatorCall& call) -> Value { return compare(call) < 0; }},
    {"$lte", exactly(2), [](const OperatorCall& call) -> Value { return compare(call) <= 0; }},
    {"$ne", exactly(2), [](const OperatorCall& call) -> Value { return compare(call) != 0; }},
};

}  // namespace

const OperatorFamily kComparisonOperators{"Comparison", kOperators};

}  // namespace mayfly
