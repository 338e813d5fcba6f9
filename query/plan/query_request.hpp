// What is asked of the planner. It views trees and BSON that must outlive the plan.
#pragma once

#include <optional>
#include <vector>

#include "core/namespace.hpp"
#include "query/match/predicate.hpp"
#include "query/sort/sort_pattern.hpp"

namespace mayfly {

struct QueryRequest {
  Namespace ns;
  const Predicate* filter = nullptr;  // null matches everything
  SortPattern sort;
  int64_t skip = 0;
  std::optional<int64_t> limit;
  Value hint;  // an index name, a key pattern or {$natural: 1 or -1}
  DocView min;
  DocView max;
  bool seesHiddenIndexes = false;
  // Set if only these paths are read from the rows. An index that holds them all may then make the rows from its keys.
  std::optional<std::vector<std::string_view>> neededPaths;
};

}  // namespace mayfly
