#include "query/plan/index_access.hpp"

#include "core/field_path.hpp"
#include "query/catalog/stored_filter.hpp"

namespace mayfly {
namespace {

// A list of values before the sorted field becomes one scan for each, merged, up to this many.
constexpr size_t kMostMergedScans = 200;

// The arrays that two fields both go through, as multikey bits. For one field, all its arrays.
uint64_t sharedArrays(const IndexAccess& access, size_t a, size_t b) {
  const uint64_t arrays = access.index->multikeyBits(a) | access.index->multikeyBits(b);
  uint64_t shared = 0;
  std::optional<std::string_view> left = access.definition->fields[a].path;
  std::optional<std::string_view> right = access.definition->fields[b].path;
  for (size_t depth = 0; arrays != 0 && left && right; ++depth) {
    const PathStep leftStep(*left);
    const PathStep rightStep(*right);
    if (leftStep.name != rightStep.name) break;
    shared |= multikeyBit(depth);
    left = leftStep.rest;
    right = rightStep.rest;
  }
  return arrays & shared;
}

bool holdForSameElement(const Condition& a, const Condition& b, uint64_t arrays) {
  for (size_t i = 0; i < a.scopes.size() && i < b.scopes.size() && a.scopes[i].elemMatch == b.scopes[i].elemMatch;
       ++i) {
    arrays &= ~(multikeyBit(a.scopes[i].depth) - 1);
  }
  return arrays == 0;
}

// Through an array, a null key also stands for elements that the matcher passes over, and a position has no keys for
// the other elements at all. So the absence of a value cannot always be read from the keys.
bool keysAgreeWithMatcher(const KeyBounds& bounds, std::string_view path, uint64_t arrays) {
  if (arrays == 0) return true;
  if (hasPositionalPart(path)) return !bounds.negated && !containsNull(bounds.intervals);
  const bool arrayOnlyAtEnd = arrays == multikeyBit(countPathParts(path) - 1);
  return !bounds.negated || arrayOnlyAtEnd || containsNull(bounds.intervals);
}

// An array sorts by its extreme element, which the scan meets first only if it sees all the elements.
bool seesEveryElement(const IndexAccess& access, size_t field) {
  if (!isEverything(access.bounds[field]) || access.definition->sparse ||
      hasPositionalPart(access.definition->fields[field].path))
    return false;
  for (size_t other = 0; other < access.bounds.size(); ++other) {
    if (other != field && sharedArrays(access, field, other) != 0) return false;
  }
  return true;
}

bool isFixedByBounds(const IndexAccess& access, std::string_view path) {
  for (size_t field = 0; field < access.bounds.size(); ++field) {
    if (access.definition->fields[field].path == path)
      return access.index->multikeyBits(field) == 0 && isOnePoint(access.bounds[field]);
  }
  return false;
}

std::vector<IndexAccess> splitByPoints(const std::vector<IndexAccess>& scans, size_t field) {
  std::vector<IndexAccess> split;
  for (const IndexAccess& scan : scans) {
    for (const Interval& point : scan.bounds[field]) split.emplace_back(scan).bounds[field] = {point};
  }
  return split;
}

}  // namespace

IndexAccess::IndexAccess(const Collection& collection, size_t at, const Conjunction& query, QueryContext& context)
    : definition(collection.schema().indexes[at].get()),
      index(&collection.indexes()[at]),
      bounds(definition->fields.size()) {
  struct Use {
    const Condition* condition;
    size_t field;
  };
  std::vector<Use> used;
  const Collator* collator = definition->collator.get();
  bool needsSomeField = false;
  for (size_t field = 0; field < bounds.size(); ++field) {
    const std::string_view path = definition->fields[field].path;
    for (const Condition& condition : query.conditions) {
      if (condition.path != path) continue;
      context.operation->tick(static_cast<int64_t>(used.size()));
      if (condition.predicate->kind() == PredicateKind::Exists && definition->sparse) {
        needsSomeField = true;
        selective = selective || field == 0;
      }
      const auto combines = [&](const Use& use) {
        return holdForSameElement(*use.condition, condition, sharedArrays(*this, use.field, field));
      };
      if (!std::all_of(used.begin(), used.end(), combines)) continue;
      auto narrowed = boundsOf(*condition.predicate, collator, context);
      if (!narrowed || !keysAgreeWithMatcher(*narrowed, path, index->multikeyBits(field))) continue;
      const bool isFirst = used.empty() || used.back().field != field;
      bounds[field] =
          isFirst ? std::move(narrowed->intervals) : intersect(bounds[field], narrowed->intervals, collator);
      used.push_back({&condition, field});
      selective = selective || field == 0;
    }
    if (used.empty() || used.back().field != field) bounds[field] = {Interval::everything()};
    if (definition->sparse && !containsNull(bounds[field])) needsSomeField = true;
  }
  if (definition->sparse) complete = needsSomeField;
  if (complete && definition->partialFilter) {
    complete = implies(query, StoredFilter::of(*definition->partialFilter).predicate(), collator, context);
  }
}

std::vector<IndexAccess> IndexAccess::inOrderOf(const SortPattern& sort, const Collator* collator) const {
  if (!sameCollation(collator, definition->collator.get())) return {};
  std::vector<IndexAccess> scans{*this};
  std::optional<bool> reversed;
  size_t field = 0;
  for (const SortPattern::Part& part : sort.parts()) {
    if (part.source != SortPattern::Source::Path) return {};
    if (isFixedByBounds(*this, part.path)) continue;
    for (; field < bounds.size() && definition->fields[field].path != part.path; ++field) {
      if (!areAllPoints(bounds[field]) || scans.size() * bounds[field].size() > kMostMergedScans) return {};
      if (bounds[field].size() > 1) scans = splitByPoints(scans, field);
    }
    if (field == bounds.size() || (index->multikeyBits(field) != 0 && !seesEveryElement(*this, field))) return {};
    const bool against = part.descending != definition->fields[field++].descending;
    if (reversed.value_or(against) != against) return {};
    reversed = against;
  }
  for (IndexAccess& scan : scans) scan.backward = reversed.value_or(false);
  return scans;
}

}  // namespace mayfly
