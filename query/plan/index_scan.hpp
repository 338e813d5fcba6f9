// Scanning an index within bounds, and estimating what that costs. See node.hpp.
#pragma once

#include <string>

#include "query/plan/node.hpp"

namespace mayfly {

// Encoded keys from `low` up to but not including `high`.
struct KeyRange {
  std::string low;
  std::string high;
};

// `clamp` further confines whole keys, for a query's `min` and `max`.
PlanNode::Ptr makeIndexScan(PlanState& plan, IndexAccess access, std::optional<KeyRange> clamp = std::nullopt);

// The same, but a record comes once for each of its keys.
PlanNode::Ptr makeKeyScan(PlanState& plan, IndexAccess access);

// The index's data in the version of the collection that the plan now reads. Throws QueryPlanKilled if it is gone.
const Index& currentIndex(const PlanState& plan, const IndexDefinition& definition);

// At most this many keys are within the bounds. It takes logarithmic time for each range.
size_t estimateKeys(const IndexAccess& access);

}  // namespace mayfly
