// $all, $elemMatch and $size.
#include <algorithm>
#include <limits>

#include "core/builder.hpp"
#include "core/error.hpp"
#include "core/text.hpp"
#include "query/match/logical.hpp"
#include "query/match/operators.hpp"
#include "query/match/path_predicate.hpp"

namespace mayfly {
namespace {

class ElementMatch final : public PathPredicate {
 public:
  ElementMatch(PredicateKind kind, const Clause& clause, std::vector<PredicatePtr> children)
      : PathPredicate(kind, clause, LeafArray::Whole, std::move(children)) {}

  bool matchesValue(Value value, MatchState& state) const override {
    if (!value.isArray()) return false;
    MatchState inner{state.query, state.metadata};
    size_t position = 0;
    for (const Value element : value.asArray()) {
      state.query.operation->tick();
      if (matchesElement(element, inner)) {
        if (state.wantsPosition) state.position = position;
        return true;
      }
      ++position;
    }
    return false;
  }

 private:
  bool matchesElement(Value element, MatchState& state) const {
    if (kind() == PredicateKind::ElemMatchObject) {
      // An array counts as an object whose names are its positions.
      return element.isContainer() && children().front()->matches(element.asDocument(), state);
    }
    return std::all_of(children().begin(), children().end(),
                       [&](const auto& child) { return child->matchesValue(element, state); });
  }

  void explainOperator(Builder& out) const override {
    out.addObject("$elemMatch", [&] {
      for (const auto& child : children()) child->explain(out);
    });
  }
};

class SizeTest final : public PathPredicate {
 public:
  explicit SizeTest(const Clause& clause) : PathPredicate(PredicateKind::Other, clause, LeafArray::Whole) {}

  bool matchesValue(Value value, MatchState& state) const override {
    if (!value.isArray()) return false;
    state.query.operation->tickBytes(value.bytes().size());
    return value.asArray().count() == static_cast<size_t>(operand().asInt64());
  }
};

// Whether the operand of an $elemMatch tests each element itself, and not its fields.
bool testsElementsDirectly(DocView operand) {
  const std::string_view first = operand.first().name;
  if (!first.starts_with('$') || findFilterOperator(first, FilterOperator::Place::TopLevel) != nullptr) return false;
  for (const Field& field : operand) {
    if (isDbRefField(field.name)) return false;
  }
  return true;
}

bool isElemMatch(Value entry) { return entry.isObject() && entry.asDocument().first().name == "$elemMatch"; }

}  // namespace

PredicatePtr parseElemMatch(const Clause& clause) {
  if (!clause.operand.isObject()) fail(ErrorCode::BadValue, "$elemMatch needs an object");
  const DocView operand = clause.operand.asDocument();
  const FilterScope scope{clause.scope.context, clause.scope.rules, true};
  if (testsElementsDirectly(operand)) {
    return std::make_unique<ElementMatch>(PredicateKind::ElemMatchValue, clause,
                                          Junction::conjuncts(parseOperators({}, operand, scope)));
  }
  std::vector<PredicatePtr> child;
  child.push_back(parseConditions(operand, scope));
  return std::make_unique<ElementMatch>(PredicateKind::ElemMatchObject, clause, std::move(child));
}

PredicatePtr parseAll(const Clause& clause) {
  if (!clause.operand.isArray()) fail(ErrorCode::BadValue, "$all needs an array");
  const ArrayView entries = clause.operand.asArray();
  if (entries.empty()) return matchNothing();
  const bool ofElemMatches = isElemMatch(entries.at(0));
  Junction all(PredicateKind::And, clause.scope);
  for (const Value entry : entries) {
    if (ofElemMatches ? !isElemMatch(entry) : startsWithPathOperator(entry)) {
      fail(ErrorCode::BadValue, "$all takes either plain values or nothing but $elemMatch");
    }
    all.add(ofElemMatches ? parseElemMatch(clause.rewritten("$elemMatch", entry.asDocument().first().value))
                          : parseLiteral(clause.rewritten("$eq", entry)));
  }
  return all.finish();
}

PredicatePtr parseSize(const Clause& clause) {
  const int64_t size = clause.operand.toExactInt64().value_or(-1);
  if (size < 0 || size > std::numeric_limits<int32_t>::max()) {
    fail(ErrorCode::BadValue, "$size needs a 32-bit integer that is not negative, not {}", describe(clause.operand));
  }
  return std::make_unique<SizeTest>(clause.rewritten(clause.name, Value::narrowest(size)));
}

}  // namespace mayfly
