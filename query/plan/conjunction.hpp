// A filter as the planner reads it: conditions on single paths, and $or clauses, which must all hold.
// What fits neither is left out, which only widens a scan: the whole filter is always applied to what a scan finds.
#pragma once

#include <string>
#include <vector>

#include "query/match/expression_match.hpp"

namespace mayfly {

struct Condition {
  // An enclosing $elemMatch, whose own path has `depth` parts.
  struct Scope {
    const Predicate* elemMatch;
    size_t depth;
  };

  std::string path;  // from the document's root
  const Predicate* predicate;
  std::vector<Scope> scopes;
  // Set where the predicate is an $expr, of which this is the part that counts.
  const ExpressionMatch::Comparison* comparison = nullptr;
};

struct Conjunction {
  void add(const Predicate& filter);

  std::vector<Condition> conditions;
  std::vector<const Predicate*> alternatives;
  // A $text among the conditions.
  const Predicate* text = nullptr;
};

bool hasPositionalPart(std::string_view path);

// Whether every document that satisfies `query` matches the filter of a partial index. False when in doubt.
bool implies(const Conjunction& query, const Predicate& filter, const Collator* filterCollator, QueryContext& context);

}  // namespace mayfly
