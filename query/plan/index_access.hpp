// How one index can serve a query: which keys to scan, and whether they come in the order asked for.
//
// Invariant: unless `complete` is false, every matching document has a key within the bounds. So two conditions
// narrow a scan together only if they cannot be satisfied by different elements of one array.
#pragma once

#include <vector>

#include "query/geo/cells.hpp"
#include "query/plan/conjunction.hpp"
#include "query/plan/intervals.hpp"
#include "query/sort/sort_pattern.hpp"
#include "storage/collection.hpp"

namespace mayfly {

struct IndexAccess {
  // The one way to use that index, or for a wildcard index one for each path that it can serve.
  static void addAll(std::vector<IndexAccess>& into, const Collection& collection, size_t at, const Conjunction& query,
                     QueryContext& context);
  // Of the whole index.
  IndexAccess(const Collection& collection, size_t at);

  // The same as the definition and the index say, but with a wildcard standing for `wildcardPath`.
  std::string_view pathOf(size_t field) const;
  uint64_t arraysOf(size_t field) const;
  void confineToCells(size_t field, const CellRanges& cells);
  // Scans that each come in `sort`'s order and together cover this one. Empty if there are none.
  std::vector<IndexAccess> inOrderOf(const SortPattern& sort, const Collator* collator) const;

  const IndexDefinition* definition;
  const Index* index;
  // For each field of the index, in the terms of its keys.
  std::vector<Intervals> bounds;
  std::string_view wildcardPath;
  // A $near that this index can serve. The bounds of its field are left to the scan.
  const Predicate* nearness = nullptr;
  // How many of the query's conditions hold for every record within the bounds.
  size_t settledConditions = 0;
  // Whether the query says anything about the first field.
  bool selective = false;
  // False where the index may lack documents that match.
  bool complete = true;
  bool backward = false;
};

}  // namespace mayfly
