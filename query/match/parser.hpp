// The grammar of filters, for the operators' parsers and for updates, which embed conditions.
// Parsing belongs to the thread of its QueryContext.
#pragma once

#include <span>
#include <string_view>

#include "query/expression/value_set.hpp"
#include "query/match/predicate.hpp"

namespace mayfly {

// Where a filter stands.
struct FilterScope {
  QueryContext& context;
  FilterRules rules;
  // Under an $elemMatch, where the operators that need the whole document may not appear.
  bool insideElement = false;
};

// One use of an operator: {path: {name: operand}}, or {name: operand} with an empty path.
struct Clause {
  const FilterScope& scope;
  std::string_view path;
  std::string_view name;
  Value operand;
  // The object that holds the operator.
  DocView siblings;

  // Another operator at the same place.
  Clause rewritten(std::string_view otherName, Value otherOperand) const {
    return {scope, path, otherName, otherOperand, {}};
  }
  const Collator* collator() const { return scope.context.collator.get(); }
};

struct FilterOperator {
  enum class Place : uint8_t { UnderPath, TopLevel };

  std::string_view name;
  Place place;
  PredicatePtr (*parse)(const Clause& clause);
  // If not, `parse` refuses it.
  bool supported = true;
};

std::span<const FilterOperator> filterOperators();
// Null if there is no such operator in that place.
const FilterOperator* findFilterOperator(std::string_view name, FilterOperator::Place place);

// An object of paths and top-level operators.
PredicatePtr parseConditions(DocView filter, const FilterScope& scope);
// An object of operators that all apply to `path`.
PredicatePtr parseOperators(std::string_view path, DocView operators, const FilterScope& scope);
// What a bare value means: a match for a regular expression, and equality for the rest.
PredicatePtr parseLiteral(const Clause& clause);

// The first of that kind in the tree. Null if there is none.
const Predicate* findPredicate(const Predicate& root, PredicateKind kind);

// The elements of an operand such as that of $in, under the context's collation.
ValueSet distinctValues(ArrayView operand, const QueryContext& context);

// Whether `value` holds operators: its first name starts with `$`, and it is not a DBRef.
bool holdsOperators(Value value);
// Whether its first name is that of an operator that stands under a path. mongod does not count $not.
bool startsWithPathOperator(Value value);
// `$ref`, `$id` or `$db`.
bool isDbRefField(std::string_view name);

}  // namespace mayfly
