// $eq, $ne, $lt, $lte, $gt, $gte, $in and $nin.
#include <algorithm>

#include "core/builder.hpp"
#include "core/compare.hpp"
#include "core/error.hpp"
#include "query/match/logical.hpp"
#include "query/match/operators.hpp"
#include "query/match/path_predicate.hpp"

namespace mayfly {
namespace {

using enum PredicateKind;

class Comparison final : public PathPredicate {
 public:
  Comparison(PredicateKind kind, const Clause& clause)
      : PathPredicate(kind, clause),
        collator_(clause.collator()),
        takesLess_(kind == Less || kind == LessOrEqual),
        takesEqual_(kind != Less && kind != Greater),
        takesGreater_(kind == Greater || kind == GreaterOrEqual) {}

  bool matchesValue(Value value, MatchState& /*state*/) const override {
    const Value bound = operand();
    if (value.isInteger() && bound.isInteger()) return takes(value.asInt64() <=> bound.asInt64());
    if (value.isString() && bound.isString() && collator_ == nullptr) {
      return kind() == Equal ? value.asString() == bound.asString() : takes(value.asString() <=> bound.asString());
    }
    if (rankOf(value) != rankOf(bound)) return matchesOtherRank(value);
    // Unlike in a sort, NaN is neither below nor above a number.
    if (value.isNan() != bound.isNan()) return false;
    return takes(compareValues(value, bound, collator_) <=> 0);
  }

 private:
  bool takes(std::strong_ordering order) const {
    if (std::is_eq(order)) return takesEqual_;
    return std::is_lt(order) ? takesLess_ : takesGreater_;
  }

  bool matchesOtherRank(Value value) const {
    switch (operand().type()) {
      case Type::Null: return takesEqual_ && value.isMissing();
      case Type::MinKey: return takesGreater_;
      case Type::MaxKey: return takesLess_;
      default: return false;
    }
  }

  const Collator* collator_;
  bool takesLess_;
  bool takesEqual_;
  bool takesGreater_;
};

class Membership final : public PathPredicate {
 public:
  Membership(const Clause& clause, ValueSet values) : PathPredicate(In, clause), values_(std::move(values)) {
    for (const Value value : values_.values()) {
      if (value.is(Type::Regex)) patterns_.push_back(parseLiteral(clause.rewritten("$regex", value)));
    }
  }

  bool matchesValue(Value value, MatchState& state) const override {
    if (values_.contains(nullIfMissing(value))) return true;
    return std::any_of(patterns_.begin(), patterns_.end(),
                       [&](const auto& pattern) { return pattern->matchesValue(value, state); });
  }

 private:
  void explainOperator(Builder& out) const override {
    std::vector<Value> sorted = values_.values();
    std::sort(sorted.begin(), sorted.end(), ValueLess());
    out.addArrayOf("$in", sorted);
  }

  ValueSet values_;
  std::vector<PredicatePtr> patterns_;
};

void refuseUndefined(Value operand) {
  if (operand.is(Type::Undefined)) fail(ErrorCode::BadValue, "cannot compare to undefined");
}

void refuseRegex(const Clause& clause) {
  if (clause.operand.is(Type::Regex)) {
    fail(ErrorCode::BadValue, "{} cannot take a regular expression, at '{}'", clause.name, clause.path);
  }
}

}  // namespace

PredicatePtr parseComparison(PredicateKind kind, const Clause& clause) {
  refuseUndefined(clause.operand);
  if (kind != Equal) refuseRegex(clause);
  return std::make_unique<Comparison>(kind, clause);
}

PredicatePtr parseNotEqual(const Clause& clause) {
  refuseRegex(clause);
  return negate(parseComparison(Equal, clause.rewritten("$eq", clause.operand)));
}

PredicatePtr parseIn(const Clause& clause) {
  if (!clause.operand.isArray()) fail(ErrorCode::BadValue, "{} needs an array", clause.name);
  for (const Value value : clause.operand.asArray()) {
    if (holdsOperators(value)) fail(ErrorCode::BadValue, "cannot nest an operator under {}", clause.name);
    refuseUndefined(value);
  }
  ValueSet set = distinctValues(clause.operand.asArray(), clause.scope.context);
  if (set.values().empty()) return matchNothing();
  if (set.values().size() == 1) return parseLiteral(clause.rewritten("$eq", set.values().front()));
  return std::make_unique<Membership>(clause, std::move(set));
}

PredicatePtr parseNotIn(const Clause& clause) { return negate(parseIn(clause)); }

}  // namespace mayfly
