#include "changestream/interest.hpp"

#include <algorithm>

#include "core/field_path.hpp"
#include "core/key_encoding.hpp"
#include "query/match/predicate.hpp"

namespace mayfly {
namespace {

using Clauses = std::vector<Interest::Clause>;

// Multiplying out nested alternatives stops here, so that an interest stays in proportion to its filter.
constexpr size_t kMostMultipliedKeys = 4096;
constexpr size_t kMostConditionsPerClause = 8;

Clauses everything() { return Clauses(1); }

size_t countKeys(const Clauses& clauses) {
  size_t keys = 0;
  for (const auto& clause : clauses) {
    for (const KeyCondition& condition : clause) keys += condition.keys.size();
  }
  return keys;
}

bool isRouted(std::string_view path, Interest::Rules rules) {
  const auto isUnder = [&](std::string_view root) { return isPathPrefix(root, path); };
  if (isUnder("updateDescription.updatedFields") || isUnder("updateDescription.removedFields"))
    return rules.updatesAreDescribed;
  return isUnder("operationType") || isUnder("ns") || isUnder("documentKey") || isUnder("fullDocument");
}

bool hasKey(Value operand, Interest::Rules rules) {
  if (operand.isString() || operand.is(Type::Symbol)) return rules.comparesStringsExactly;
  return !operand.isContainer() && !operand.is(Type::Regex) && !operand.is(Type::CodeWithScope);
}

std::vector<Value> operandsOf(const Predicate& leaf) {
  if (leaf.kind() == PredicateKind::Equal) return {leaf.operand()};
  std::vector<Value> operands;
  for (const Value operand : leaf.operand().asArray()) operands.push_back(operand);
  return operands;
}

Clauses ofEquality(const Predicate& leaf, Interest::Rules rules) {
  if (!isRouted(leaf.path(), rules)) return everything();
  KeyCondition condition{std::string(leaf.path()), {}};
  for (const Value operand : operandsOf(leaf)) {
    if (!hasKey(operand, rules)) return everything();
    condition.keys.push_back(keyOf(operand));
  }
  if (rules.updatesHaveFullDocument && isPathPrefix("fullDocument", leaf.path())) condition.keys.push_back(kUnknownKey);
  std::ranges::sort(condition.keys);
  condition.keys.erase(std::unique(condition.keys.begin(), condition.keys.end()), condition.keys.end());
  return {{std::move(condition)}};
}

// Leaving out either side is safe: it only lets more events through.
Clauses both(Clauses left, Clauses right) {
  const size_t leftKeys = countKeys(left);
  const size_t rightKeys = countKeys(right);
  if (leftKeys * right.size() + rightKeys * left.size() > kMostMultipliedKeys) {
    // The side that lists more values tells streams apart better than, say, one on the operation type.
    return std::move(leftKeys >= rightKeys ? left : right);
  }
  Clauses product;
  for (const auto& first : left) {
    for (const auto& second : right) {
      auto& clause = product.emplace_back(first);
      clause.insert(clause.end(), second.begin(), second.end());
      clause.resize(std::min(clause.size(), kMostConditionsPerClause));
    }
  }
  return product;
}

Clauses clausesOf(const Predicate& filter, Interest::Rules rules) {
  Clauses clauses;
  switch (filter.kind()) {
    case PredicateKind::Equal:
    case PredicateKind::In: return ofEquality(filter, rules);
    case PredicateKind::And:
      clauses = everything();
      for (const auto& child : filter.children()) clauses = both(std::move(clauses), clausesOf(*child, rules));
      return clauses;
    case PredicateKind::Or:
      for (const auto& child : filter.children()) {
        for (auto& clause : clausesOf(*child, rules)) {
          if (clause.empty()) return everything();
          clauses.push_back(std::move(clause));
        }
      }
      return clauses;
    default: return everything();
  }
}

bool namesLockEvents(const Predicate& filter) {
  switch (filter.kind()) {
    case PredicateKind::Equal:
    case PredicateKind::In:
      return filter.path() == "operationType" &&
             std::ranges::any_of(operandsOf(filter), [](Value type) { return type.isIdenticalTo(kLockReleased); });
    case PredicateKind::And:
    case PredicateKind::Or:
      return std::ranges::any_of(filter.children(), [](const auto& child) { return namesLockEvents(*child); });
    default: return false;
  }
}

}  // namespace

ValueKey keyOf(Value scalar) {
  std::string encoded;
  appendKey(encoded, scalar.isNullish() ? Value::null() : scalar, nullptr);
  return std::hash<std::string>()(encoded);
}

void Interest::require(const Predicate& filter, Rules rules) {
  clauses = both(std::move(clauses), clausesOf(filter, rules));
  wantsLockEvents |= namesLockEvents(filter);
}

}  // namespace mayfly
