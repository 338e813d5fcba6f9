#include "query/plan/intervals.hpp"

#include <algorithm>
#include <limits>

#include "core/compare.hpp"
#include "core/error.hpp"
#include "core/text.hpp"
#include "query/match/type_set.hpp"

namespace mayfly {
namespace {

using Kind = PredicateKind;

int compareLows(const Interval& a, const Interval& b, const Collator* collator) {
  const int order = compareValues(a.low, b.low, collator);
  return order != 0 ? order : static_cast<int>(b.includesLow) - static_cast<int>(a.includesLow);
}

int compareHighs(const Interval& a, const Interval& b, const Collator* collator) {
  const int order = compareValues(a.high, b.high, collator);
  return order != 0 ? order : static_cast<int>(a.includesHigh) - static_cast<int>(b.includesHigh);
}

void addUnlessEmpty(Intervals& intervals, const Interval& interval, const Collator* collator) {
  const int order = compareValues(interval.low, interval.high, collator);
  if (order < 0 || (order == 0 && interval.includesLow && interval.includesHigh)) intervals.push_back(interval);
}

Intervals complement(const Intervals& intervals, const Collator* collator) {
  Intervals gaps;
  Interval rest = Interval::everything();
  for (const Interval& interval : intervals) {
    addUnlessEmpty(gaps, {rest.low, interval.low, rest.includesLow, !interval.includesLow}, collator);
    rest.low = interval.high;
    rest.includesLow = !interval.includesHigh;
  }
  addUnlessEmpty(gaps, rest, collator);
  return gaps;
}

// The values that a range operator can match, given its operand.
std::optional<Interval> bracketOf(Value operand) {
  using Int64 = std::numeric_limits<int64_t>;
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  constexpr Value kLowestId(Type::ObjectId, {"\0\0\0\0\0\0\0\0\0\0\0\0", sizeof(ObjectId)});
  constexpr Value kHighestId(Type::ObjectId, "\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff");
  switch (rankOf(operand)) {
    case Rank::Null: return Interval::point(operand);
    case Rank::Number: return operand.isNan() ? Interval::point(operand) : Interval{-kInfinity, kInfinity};
    case Rank::String: return Interval{"", DocView(), true, false};
    case Rank::Object: return Interval{DocView(), ArrayView(), true, false};
    case Rank::Binary: return Interval{Value(Type::Binary, ""), kLowestId, true, false};
    case Rank::ObjectId: return Interval{kLowestId, kHighestId};
    case Rank::Bool: return Interval{false, true};
    case Rank::Date: return Interval{Date{Int64::min()}, Date{Int64::max()}};
    case Rank::Timestamp: return Interval{Timestamp{}, Timestamp::fromBits(~uint64_t{0})};
    default: return std::nullopt;
  }
}

// The literal text that every match starts with.
std::string regexPrefix(Value regex) {
  std::string_view pattern = regex.regexPattern();
  if (regex.regexFlags().find_first_of("imx") != std::string_view::npos || pattern.find('|') != std::string_view::npos)
    return {};
  if (!pattern.starts_with('^') && !pattern.starts_with("\\A")) return {};
  pattern.remove_prefix(pattern.front() == '^' ? 1 : 2);
  const auto isPlain = [](char c) { return c >= ' ' && c < 0x7f; };
  constexpr std::string_view kSpecial = "\\^$.[]()*+?{}";
  std::string prefix;
  while (!pattern.empty() && isPlain(pattern.front())) {
    const bool escaped =
        pattern.size() > 1 && pattern[0] == '\\' &&
        (kSpecial.find(pattern[1]) != std::string_view::npos || pattern[1] == '-' || pattern[1] == '/');
    if (!escaped && kSpecial.find(pattern.front()) != std::string_view::npos) break;
    prefix += pattern[escaped ? 1 : 0];
    pattern.remove_prefix(escaped ? 2 : 1);
  }
  // A quantifier may make the last character optional, even from behind a comment or an empty quotation.
  const bool lastIsCertain =
      pattern.empty() || std::string_view("*?{(\\").find(pattern.front()) == std::string_view::npos;
  if (!lastIsCertain && !prefix.empty()) prefix.pop_back();
  return prefix;
}

bool isComparable(Value operand, const Collator* keyCollator, const QueryContext& context) {
  return (rankOf(operand) != Rank::String && !operand.isContainer()) ||
         sameCollation(keyCollator, context.collator.get());
}

class BoundsBuilder {
 public:
  BoundsBuilder(const Collator* keyCollator, QueryContext& context) : collator_(keyCollator), context_(context) {}

  std::optional<KeyBounds> build(const Predicate& predicate) {
    if (predicate.kind() == Kind::Not) return negation(*predicate.children().front());
    if (!add(predicate)) return std::nullopt;
    sortAndMerge(bounds_.intervals, collator_);
    return std::move(bounds_);
  }

 private:
  std::optional<KeyBounds> negation(const Predicate& inner) {
    if (inner.kind() == Kind::Exists) return KeyBounds{{Interval::point(Value::null())}, false};
    const auto bounds = build(inner);
    if (!bounds || !bounds->exact || bounds->negated) return std::nullopt;
    return KeyBounds{complement(bounds->intervals, collator_), false, true};
  }

  bool add(const Predicate& predicate) {
    switch (predicate.kind()) {
      case Kind::Equal: return addEqual(predicate.operand());
      case Kind::Regex: return addRegex(predicate.operand());
      case Kind::Less:
      case Kind::LessOrEqual:
      case Kind::Greater:
      case Kind::GreaterOrEqual: return addRange(predicate.kind(), predicate.operand());
      case Kind::In:
        context_.operation->tickBytes(predicate.operand().bytes().size() * 16);
        for (const Value member : predicate.operand().asArray()) {
          if (!(member.is(Type::Regex) ? addRegex(member) : addEqual(member))) return false;
        }
        return true;
      case Kind::Type: return addTypes(TypeSet::ofOperand(predicate.operand()));
      case Kind::Modulo: return addBracket(0);
      case Kind::Or:
        return std::all_of(predicate.children().begin(), predicate.children().end(),
                           [&](const auto& c) { return add(*c); });
      default: return false;
    }
  }

  bool addEqual(Value operand) {
    if (!isComparable(operand, collator_, context_)) return false;
    bounds_.intervals.push_back(Interval::point(operand));
    if (!operand.isArray()) return true;
    // A field that is this very array is indexed by its elements.
    const ArrayView array = operand.asArray();
    bounds_.intervals.push_back(Interval::point(array.empty() ? Value::undefined() : array.at(0)));
    bounds_.exact = false;
    return true;
  }

  bool addRange(Kind kind, Value operand) {
    auto range = bracketOf(operand);
    if (!range || !isComparable(operand, collator_, context_)) return false;
    if (kind == Kind::Less || kind == Kind::LessOrEqual) {
      range = {range->low, operand, true, kind == Kind::LessOrEqual};
    } else {
      range = {operand, range->high, kind == Kind::GreaterOrEqual, range->includesHigh};
    }
    addUnlessEmpty(bounds_.intervals, *range, collator_);
    return true;
  }

  bool addBracket(Value example) {
    Interval bracket = bracketOf(example).value_or(Interval::everything());
    if (example.isNumber()) bracket.low = std::numeric_limits<double>::quiet_NaN();
    bounds_.intervals.push_back(bracket);
    bounds_.exact = false;
    return true;
  }

  bool addTypes(TypeSet types) {
    // Only the type of an example matters.
    for (int code = 1; code <= std::numeric_limits<uint8_t>::max(); ++code) {
      const auto type = static_cast<Type>(code);
      const bool exists = type <= Type::Decimal || type == Type::MaxKey || type == Type::MinKey;
      if (exists && types.contains(type)) addBracket(rankOf(type) == Rank::Number ? Value(0) : Value(type, {}));
    }
    return true;
  }

  bool addRegex(Value regex) {
    Interval strings{"", DocView(), true, false};
    if (std::string prefix = collator_ == nullptr ? regexPrefix(regex) : ""; !prefix.empty()) {
      strings.low = context_.constants.copyText(prefix);
      ++prefix.back();
      strings.high = context_.constants.copyText(prefix);
    }
    bounds_.intervals.push_back(strings);
    bounds_.intervals.push_back(Interval::point(regex));
    bounds_.exact = false;
    return true;
  }

  const Collator* collator_;
  QueryContext& context_;
  KeyBounds bounds_;
};

}  // namespace

std::string Interval::text(bool reversed) const {
  const Interval shown = reversed ? Interval{high, low, includesHigh, includesLow} : *this;
  const auto end = [](Value value) {
    const std::string text = describe(value);
    return text.ends_with("inf") ? text + ".0" : text;
  };
  return fmt::format("{}{}, {}{}", shown.includesLow ? '[' : '(', end(shown.low), end(shown.high),
                     shown.includesHigh ? ']' : ')');
}

bool isEverything(const Intervals& intervals) {
  if (intervals.size() != 1) return false;
  const Interval& only = intervals.front();
  return only.low.is(Type::MinKey) && only.includesLow && only.high.is(Type::MaxKey) && only.includesHigh;
}

bool areAllPoints(const Intervals& intervals) {
  return std::all_of(intervals.begin(), intervals.end(), [](const Interval& interval) { return interval.isPoint(); });
}

bool containsNull(const Intervals& intervals) {
  const Interval null = Interval::point(Value::null());
  return std::any_of(intervals.begin(), intervals.end(), [&](const Interval& interval) {
    return compareLows(interval, null, nullptr) <= 0 && compareHighs(interval, null, nullptr) >= 0;
  });
}

Intervals intersect(const Intervals& a, const Intervals& b, const Collator* collator) {
  Intervals common;
  for (auto left = a.begin(), right = b.begin(); left != a.end() && right != b.end();) {
    const Interval& startsLater = compareLows(*left, *right, collator) < 0 ? *right : *left;
    const Interval& endsFirst = compareHighs(*left, *right, collator) < 0 ? *left++ : *right++;
    addUnlessEmpty(common, {startsLater.low, endsFirst.high, startsLater.includesLow, endsFirst.includesHigh},
                   collator);
  }
  return common;
}

void sortAndMerge(Intervals& intervals, const Collator* collator) {
  if (intervals.size() < 2) return;
  std::sort(intervals.begin(), intervals.end(),
            [&](const Interval& a, const Interval& b) { return compareLows(a, b, collator) < 0; });
  Intervals merged{intervals.front()};
  for (const Interval& next : intervals) {
    Interval& last = merged.back();
    const int gap = compareValues(last.high, next.low, collator);
    if (gap < 0 || (gap == 0 && !last.includesHigh && !next.includesLow)) {
      merged.push_back(next);
    } else if (compareHighs(last, next, collator) < 0) {
      last = {last.low, next.high, last.includesLow, next.includesHigh};
    }
  }
  intervals = std::move(merged);
}

Intervals intersectAll(std::vector<Intervals> sets, const Collator* collator) {
  // In pairs, since the result may grow with each set, as it does for many $ne.
  for (size_t step = 1; step < sets.size(); step *= 2) {
    for (size_t at = 0; at + step < sets.size(); at += 2 * step)
      sets[at] = intersect(sets[at], std::exchange(sets[at + step], {}), collator);
  }
  return std::move(sets.front());
}

bool isSubset(const Intervals& inner, const Intervals& outer, const Collator* collator) {
  return intersect(inner, complement(outer, collator), collator).empty();
}

std::optional<KeyBounds> boundsOf(const Predicate& predicate, const Collator* keyCollator, QueryContext& context) {
  return BoundsBuilder(keyCollator, context).build(predicate);
}

std::optional<KeyBounds> boundsOf(const ExpressionMatch::Comparison& comparison, const Collator* keyCollator,
                                  QueryContext& context) {
  const Value operand = comparison.operand->evaluate({context, context.constants, {}});
  // A missing field has the key null, but here it is below null.
  if (rankOf(operand) <= Rank::Null || !isComparable(operand, keyCollator, context)) return std::nullopt;
  const Kind kind = comparison.kind;
  const bool hasLow = kind != Kind::Less && kind != Kind::LessOrEqual;
  const bool hasHigh = kind != Kind::Greater && kind != Kind::GreaterOrEqual;
  const Value kept = context.constants.copy(operand);
  KeyBounds bounds{.exact = false};
  addUnlessEmpty(
      bounds.intervals,
      {hasLow ? kept : Value::minKey(), hasHigh ? kept : Value::maxKey(), kind != Kind::Greater, kind != Kind::Less},
      keyCollator);
  return bounds;
}

}  // namespace mayfly
