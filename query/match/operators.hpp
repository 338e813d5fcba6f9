// The parser of each filter operator, by the file that defines it. The table in parser.cpp gives them their names.
#pragma once

#include "query/match/parser.hpp"

namespace mayfly {

// comparison.cpp
PredicatePtr parseComparison(PredicateKind kind, const Clause& clause);
template <PredicateKind Kind>
PredicatePtr parseComparison(const Clause& clause) {
  return parseComparison(Kind, clause);
}
PredicatePtr parseNotEqual(const Clause& clause);
PredicatePtr parseIn(const Clause& clause);
PredicatePtr parseNotIn(const Clause& clause);

// logical.cpp
PredicatePtr parseAnd(const Clause& clause);
PredicatePtr parseOr(const Clause& clause);
PredicatePtr parseNor(const Clause& clause);
PredicatePtr parseNot(const Clause& clause);
PredicatePtr parseAlwaysTrue(const Clause& clause);
PredicatePtr parseAlwaysFalse(const Clause& clause);

// element.cpp
PredicatePtr parseExists(const Clause& clause);
PredicatePtr parseType(const Clause& clause);

// array.cpp
PredicatePtr parseAll(const Clause& clause);
PredicatePtr parseElemMatch(const Clause& clause);
PredicatePtr parseSize(const Clause& clause);

// regex.cpp
PredicatePtr parseRegex(const Clause& clause);
PredicatePtr parseRegexOptions(const Clause& clause);

// numeric.cpp
enum class BitTest : uint8_t { AllSet, AllClear, AnySet, AnyClear };
PredicatePtr parseBitTest(BitTest test, const Clause& clause);
template <BitTest Test>
PredicatePtr parseBitTest(const Clause& clause) {
  return parseBitTest(Test, clause);
}
PredicatePtr parseMod(const Clause& clause);

// whole_document.cpp
PredicatePtr parseExpr(const Clause& clause);
PredicatePtr parseJsonSchema(const Clause& clause);
PredicatePtr parseSampleRate(const Clause& clause);
// Gives mongod's error where mongod would refuse the operator too.
PredicatePtr refuseWhere(const Clause& clause);

// search.cpp
PredicatePtr parseText(const Clause& clause);
PredicatePtr parseNear(const Clause& clause);
PredicatePtr parseRegion(const Clause& clause);
// Throws if a whole filter has $text or $near where it may not.
void checkSearches(const Predicate& root);

}  // namespace mayfly
