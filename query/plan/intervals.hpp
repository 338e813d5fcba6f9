// Sets of values as ordered lists of intervals, and the set that a predicate confines an index field to.
// Pure functions; the values view the filter and the query's arena.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "query/match/expression_match.hpp"

namespace mayfly {

struct Interval {
  Value low;
  Value high;
  bool includesLow = true;
  bool includesHigh = true;

  static Interval point(Value value) { return {value, value}; }
  static Interval everything() { return {Value::minKey(), Value::maxKey()}; }
  bool isPoint() const { return includesLow && includesHigh && low.isIdenticalTo(high); }
  // As `explain` shows it.
  std::string text(bool reversed) const;
};

// Ascending, disjoint and none of them empty.
using Intervals = std::vector<Interval>;

bool isEverything(const Intervals& intervals);
bool areAllPoints(const Intervals& intervals);
inline bool isOnePoint(const Intervals& intervals) { return intervals.size() == 1 && intervals.front().isPoint(); }
bool containsNull(const Intervals& intervals);
Intervals intersect(const Intervals& a, const Intervals& b, const Collator* collator);
// Of at least one set.
Intervals intersectAll(std::vector<Intervals> sets, const Collator* collator);
// Makes any list of intervals ascending and disjoint.
void sortAndMerge(Intervals& intervals, const Collator* collator);
bool isSubset(const Intervals& inner, const Intervals& outer, const Collator* collator);

struct KeyBounds {
  // Every document that matches has a key in these.
  Intervals intervals;
  // And, arrays aside, every value in them matches.
  bool exact = true;
  bool negated = false;
};

// Nothing if the predicate says nothing about keys that are ordered by `keyCollator`.
std::optional<KeyBounds> boundsOf(const Predicate& predicate, const Collator* keyCollator, QueryContext& context);

// The same for a field that is never an array.
std::optional<KeyBounds> boundsOf(const ExpressionMatch::Comparison& comparison, const Collator* keyCollator,
                                  QueryContext& context);

}  // namespace mayfly
