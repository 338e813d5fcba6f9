// The operators that look at a document as a whole, and the refusal of those that are not built.
#include "core/builder.hpp"
#include "core/error.hpp"
#include "query/match/expression_match.hpp"
#include "query/match/operators.hpp"
#include "query/match/schema/schema.hpp"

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

class SchemaMatch final : public DocumentPredicate {
 public:
  explicit SchemaMatch(const Clause& clause)
      : DocumentPredicate(clause), schema_(clause.operand, clause.scope.context, /*isAtRoot=*/true) {}

  bool matches(DocView document, MatchState& state) const override {
    return schema_.accepts(document, *state.query.operation);
  }

 private:
  JsonSchema schema_;
};

class Sample final : public DocumentPredicate {
 public:
  using DocumentPredicate::DocumentPredicate;

  bool matches(DocView /*document*/, MatchState& state) const override {
    return state.query.random.fraction() < operand().toDouble();
  }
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

PredicatePtr parseJsonSchema(const Clause& clause) {
  requireAllowed(clause, clause.scope.rules.allowSchema);
  return std::make_unique<SchemaMatch>(clause);
}

PredicatePtr parseSampleRate(const Clause& clause) {
  requireTopLevel(clause);
  const Value rate = clause.operand;
  if (!rate.isNumber() || rate.isNan() || rate.toDouble() < 0 || rate.toDouble() > 1) {
    fail(ErrorCode::BadValue, "$sampleRate needs a number from 0 to 1");
  }
  return std::make_unique<Sample>(clause);
}

PredicatePtr refuseWhere(const Clause& clause) {
  requireTopLevel(clause);
  requireAllowed(clause, clause.scope.rules.allowSearch, ErrorCode::BadValue);
  failUnsupported("the operator $where");
}

}  // namespace mayfly
