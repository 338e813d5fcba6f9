// Makes the logical nodes of a filter, in the normal form that predicate.hpp promises. Used only while parsing.
#pragma once

#include "query/match/parser.hpp"

namespace mayfly {

PredicatePtr matchEverything();
PredicatePtr matchNothing();
PredicatePtr negate(PredicatePtr positive);

// Collects the children of an And or an Or. A single child is handed back as it is, with no allocation.
class Junction {
 public:
  Junction(PredicateKind kind, const FilterScope& scope) : kind_(kind), scope_(scope) {}

  void add(PredicatePtr child);
  PredicatePtr finish();

  // The children of an And, or else the predicate itself.
  static std::vector<PredicatePtr> conjuncts(PredicatePtr predicate);

 private:
  void sortChildren();
  void mergeEqualities();

  PredicateKind kind_;
  const FilterScope& scope_;
  // A constant child that settles the result.
  PredicatePtr decisive_;
  // The first child, until there is a second.
  PredicatePtr only_;
  std::vector<PredicatePtr> children_;
};

}  // namespace mayfly
