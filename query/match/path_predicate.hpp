// The base of every predicate that tests the values at a path: it matches if matchesValue() holds for any of them.
// Immutable and usable on any thread.
#pragma once

#include "query/match/parser.hpp"
#include "query/match/path_walk.hpp"

namespace mayfly {

class PathPredicate : public Predicate {
 public:
  bool matches(DocView document, MatchState& state) const final;
  void explain(Builder& out) const final;

 protected:
  PathPredicate(PredicateKind kind, const Clause& clause, LeafArray leaf = LeafArray::ElementsThenWhole,
                std::vector<PredicatePtr> children = {})
      : Predicate(kind, clause.path, clause.operand, std::move(children)),
        name_(clause.name),
        first_(clause.path),
        leaf_(leaf) {}

  // Adds the operator and its operand.
  virtual void explainOperator(Builder& out) const;

 private:
  std::string_view name_;
  PathStep first_;
  LeafArray leaf_;
};

}  // namespace mayfly
