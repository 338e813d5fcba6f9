// The operators that search by text or by place, and the rules for where in a filter they may stand.
#include "core/error.hpp"
#include "query/geo/geo_predicates.hpp"
#include "query/match/operators.hpp"
#include "query/text/text_search.hpp"

namespace mayfly {
namespace {

using enum PredicateKind;

struct SearchCounts {
  void add(const Predicate& predicate, bool isNegated) {
    if (predicate.kind() == Text && isNegated) fail(ErrorCode::BadValue, "text expression not allowed in nor");
    if (predicate.kind() == Text) ++texts;
    if (predicate.kind() == Near) ++nears;
    for (const auto& child : predicate.children()) add(*child, isNegated || predicate.kind() == Nor);
  }

  int texts = 0;
  int nears = 0;
};

}  // namespace

PredicatePtr parseText(const Clause& clause) {
  if (clause.scope.insideElement) fail(ErrorCode::BadValue, "$text can only be applied to the top-level document");
  if (!clause.scope.rules.allowSearch) fail(ErrorCode::BadValue, "$text is not allowed in this context");
  return std::make_unique<TextSearch>(clause);
}

PredicatePtr parseNear(const Clause& clause) {
  if (!clause.scope.rules.allowSearch || !clause.scope.rules.allowNear)
    fail(ErrorCode{5626500}, "{} sorts, so it is not allowed in this context", clause.name);
  return std::make_unique<Nearness>(clause);
}

PredicatePtr parseRegion(const Clause& clause) { return std::make_unique<RegionTest>(clause); }

void checkSearches(const Predicate& root) {
  SearchCounts counts;
  counts.add(root, false);
  if (counts.texts > 1) fail(ErrorCode::BadValue, "Too many text expressions");
  if (counts.nears > 1) fail(ErrorCode::BadValue, "Too many geoNear expressions");
  if (counts.nears == 0) return;
  const auto isNear = [](const PredicatePtr& child) { return child->kind() == Near; };
  if (root.kind() != Near &&
      (root.kind() != And || std::none_of(root.children().begin(), root.children().end(), isNear)))
    fail(ErrorCode::BadValue, "geo $near must be top-level expr");
  if (counts.texts > 0) fail(ErrorCode::BadValue, "text and geoNear not allowed in same query");
}

const Predicate* findPredicate(const Predicate& root, PredicateKind kind) {
  if (root.kind() == kind) return &root;
  for (const auto& child : root.children()) {
    if (const Predicate* found = findPredicate(*child, kind)) return found;
  }
  return nullptr;
}

}  // namespace mayfly
