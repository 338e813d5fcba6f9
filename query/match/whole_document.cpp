// The operators that look at a document as a whole, and the refusal of those that are not built.
#include <atomic>
#include <cmath>

#include "core/builder.hpp"
#include "core/compare.hpp"
#include "core/error.hpp"
#include "query/expression/expression.hpp"
#include "query/match/logical.hpp"
#include "query/match/operators.hpp"

namespace mayfly {
namespace {

class DocumentPredicate : public Predicate {
 public:
  explicit DocumentPredicate(const Clause& clause)
      : Predicate(PredicateKind::Other, {}, clause.operand), name_(clause.name) {}

  void explain(Builder& out) const override { out.add(name_, operand()); }

 private:
  std::string_view name_;
};

class ExpressionMatch final : public DocumentPredicate {
 public:
  explicit ExpressionMatch(const Clause& clause)
      : DocumentPredicate(clause), expression_(parseExpression(clause.operand, clause.scope.context)) {}

  bool matches(DocView document, MatchState& state) const override {
    Arena scratch;
    return expression_->evaluate({state.query, scratch, {document, state.metadata}}).isTruthy();
  }

 private:
  ExpressionPtr expression_;
};

class Sample final : public DocumentPredicate {
 public:
  using DocumentPredicate::DocumentPredicate;

  // Hashing a counter makes a generator that threads can share.
  bool matches(DocView /*document*/, MatchState& /*state*/) const override {
    const auto count = static_cast<int64_t>(draws_.fetch_add(1, std::memory_order_relaxed));
    const uint64_t bits = hashValue(Date{static_cast<int64_t>(hashValue(Date{count}))});
    return std::ldexp(static_cast<double>(bits >> 11), -53) < operand().toDouble();
  }

 private:
  mutable std::atomic<uint64_t> draws_{secureRandom()};
};

void requireTopLevel(const Clause& clause) {
  if (clause.scope.insideElement) {
    fail(ErrorCode::BadValue, "{} can only be applied to the top-level document", clause.name);
  }
}

void requireAllowed(const Clause& clause, bool allowed, ErrorCode code = ErrorCode::QueryFeatureNotAllowed) {
  if (!allowed) fail(code, "{} is not allowed in this context", clause.name);
}

}  // namespace

PredicatePtr parseExpr(const Clause& clause) {
  requireTopLevel(clause);
  requireAllowed(clause, clause.scope.rules.allowExpr);
  return std::make_unique<ExpressionMatch>(clause);
}

PredicatePtr parseSampleRate(const Clause& clause) {
  requireTopLevel(clause);
  const Value rate = clause.operand;
  if (!rate.isNumber() || rate.isNan() || rate.toDouble() < 0 || rate.toDouble() > 1) {
    fail(ErrorCode::BadValue, "$sampleRate needs a number from 0 to 1");
  }
  return std::make_unique<Sample>(clause);
}

PredicatePtr refuseOperator(const Clause& clause) { failUnsupported(fmt::format("the operator {}", clause.name)); }

PredicatePtr refuseSearch(const Clause& clause) {
  const bool isNear = findFilterOperator(clause.name, FilterOperator::Place::UnderPath) != nullptr;
  requireTopLevel(clause);
  requireAllowed(clause, clause.scope.rules.allowSearch, isNear ? ErrorCode{5626500} : ErrorCode::BadValue);
  return refuseOperator(clause);
}

}  // namespace mayfly
