// $exists and $type.
#include "core/error.hpp"
#include "query/match/logical.hpp"
#include "query/match/operators.hpp"
#include "query/match/path_predicate.hpp"
#include "query/match/type_set.hpp"

namespace mayfly {
namespace {

class Existence final : public PathPredicate {
 public:
  explicit Existence(const Clause& clause) : PathPredicate(PredicateKind::Exists, clause) {}

  bool matchesValue(Value value, MatchState& /*state*/) const override { return !value.isMissing(); }
};

class TypeTest final : public PathPredicate {
 public:
  TypeTest(const Clause& clause, TypeSet types) : PathPredicate(PredicateKind::Type, clause), types_(types) {}

  bool matchesValue(Value value, MatchState& /*state*/) const override { return types_.contains(value.type()); }

 private:
  TypeSet types_;
};

}  // namespace

PredicatePtr parseExists(const Clause& clause) {
  PredicatePtr exists = std::make_unique<Existence>(clause.rewritten(clause.name, true));
  return clause.operand.isTruthy() ? std::move(exists) : negate(std::move(exists));
}

PredicatePtr parseType(const Clause& clause) {
  const TypeSet types = TypeSet::ofOperand(clause.operand);
  if (types.empty()) fail(ErrorCode::FailedToParse, "$type needs at least one type, at '{}'", clause.path);
  return std::make_unique<TypeTest>(clause, types);
}

}  // namespace mayfly
