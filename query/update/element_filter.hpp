// Filters on the single elements of an array: `arrayFilters`, and the condition of a $pull.
// They view the request, and belong to its operation.
#pragma once

#include <map>
#include <string_view>

#include "query/match/predicate.hpp"

namespace mayfly {

inline constexpr FilterRules kUpdateFilterRules{.allowExpr = false, .allowSchema = false, .allowSearch = false};

struct ElementFilter {
  bool matches(Value element, QueryContext& context) const;

  // The field name by which the predicate knows the element.
  std::string_view identifier;
  PredicatePtr predicate;
  // Whether a path of the update names it.
  bool used = false;
};

// By identifier.
using ArrayFilters = std::map<std::string_view, ElementFilter>;

ArrayFilters parseArrayFilters(ArrayView filters, QueryContext& context);

}  // namespace mayfly
