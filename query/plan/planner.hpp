// Chooses how to answer a query. An index changes its speed, never its answer; only a hint can ask for a sparse or
// partial index that lacks matching documents.
#pragma once

#include "query/plan/node.hpp"
#include "query/plan/query_request.hpp"

namespace mayfly {

PlanNode::Ptr planQuery(const QueryRequest& request, PlanState& plan);

// For {$natural: 1 or -1}, whether it is backward. Nothing for any other hint or sort.
std::optional<bool> naturalDirection(DocView spec);

}  // namespace mayfly
