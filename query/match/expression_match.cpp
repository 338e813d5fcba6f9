#include "query/match/expression_match.hpp"

#include "core/builder.hpp"

namespace mayfly {
namespace {

using enum PredicateKind;

struct Relation {
  std::string_view name;
  PredicateKind kind;
  // With the field on the right.
  PredicateKind mirrored;
};

constexpr Relation kRelations[] = {{"$eq", Equal, Equal},
                                   {"$lt", Less, Greater},
                                   {"$lte", LessOrEqual, GreaterOrEqual},
                                   {"$gt", Greater, Less},
                                   {"$gte", GreaterOrEqual, LessOrEqual}};

bool isField(Value value) {
  return value.isString() && value.asString().starts_with('$') && !value.asString().starts_with("$$");
}

bool isSameForEveryRow(Value value) {
  if (!value.isString()) return !value.isContainer() || value.asDocument().has("$literal");
  return !isField(value) && !value.asString().starts_with("$$ROOT") && !value.asString().starts_with("$$CURRENT");
}

}  // namespace

ExpressionMatch::ExpressionMatch(const Clause& clause)
    : Predicate(Other, {}, clause.operand), expression_(parseExpression(clause.operand, clause.scope.context)) {
  addComparisons(clause.operand, clause.scope.context);
}

void ExpressionMatch::addComparisons(Value expression, QueryContext& context) {
  if (!expression.isObject() || !expression.asDocument().first().value.isArray()) return;
  const std::string_view name = expression.asDocument().first().name;
  const ArrayView operands = expression.asDocument().first().value.asArray();
  if (name == "$and") {
    for (const Value operand : operands) addComparisons(operand, context);
  }
  for (const Relation& relation : kRelations) {
    if (relation.name != name) continue;
    const bool isMirrored = !isField(operands.at(0));
    const Value field = operands.at(isMirrored ? 1 : 0);
    const Value other = operands.at(isMirrored ? 0 : 1);
    if (isField(field) && isSameForEveryRow(other))
      comparisons_.push_back({field.asString().substr(1), isMirrored ? relation.mirrored : relation.kind,
                              parseExpression(other, context)});
  }
}

bool ExpressionMatch::matches(DocView document, MatchState& state) const {
  Arena scratch;
  return expression_->evaluate({state.query, scratch, {document, state.metadata}}).isTruthy();
}

void ExpressionMatch::explain(Builder& out) const { out.add("$expr", operand()); }

}  // namespace mayfly
