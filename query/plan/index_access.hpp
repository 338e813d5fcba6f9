// How one index can serve a query: which keys to scan, and whether they come in the order asked for.
//
// Invariant: unless `complete` is false, every matching document has a key within the bounds. So two conditions
// narrow a scan together only if they cannot be satisfied by different elements of one array.
#pragma once

#include <vector>

#include "query/plan/conjunction.hpp"
#include "query/plan/intervals.hpp"
#include "query/sort/sort_pattern.hpp"
#include "storage/collection.hpp"

namespace mayfly {

struct IndexAccess {
  IndexAccess(const Collection& collection, size_t at, const Conjunction& query, QueryContext& context);

  // Scans that each come in `sort`'s order and together cover this one. Empty if there are none.
  std::vector<IndexAccess> inOrderOf(const SortPattern& sort, const Collator* collator) const;

  const IndexDefinition* definition;
  const Index* index;
  // For each field of the index.
  std::vector<Intervals> bounds;
  // Whether the query says anything about the first field.
  bool selective = false;
  // False where a sparse or partial index may lack documents that match.
  bool complete = true;
  bool backward = false;
};

}  // namespace mayfly
