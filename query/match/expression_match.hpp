// The $expr operator. Immutable and usable on any thread.
#pragma once

#include "query/expression/expression.hpp"
#include "query/match/parser.hpp"

namespace mayfly {

class ExpressionMatch final : public Predicate {
 public:
  // A field against a constant or a variable, in the order of all values rather than within one type.
  struct Comparison {
    std::string_view path;
    PredicateKind kind;
    ExpressionPtr operand;
  };

  explicit ExpressionMatch(const Clause& clause);

  // Each holds for every match, so an index can narrow a scan by it.
  const std::vector<Comparison>& comparisons() const { return comparisons_; }

  bool matches(DocView document, MatchState& state) const override;
  void explain(Builder& out) const override;

 private:
  void addComparisons(Value expression, QueryContext& context);

  ExpressionPtr expression_;
  std::vector<Comparison> comparisons_;
};

}  // namespace mayfly
