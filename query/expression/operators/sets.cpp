// Arrays as sets, and putting arrays in order.

#include <algorithm>
#include <numeric>

#include "core/compare.hpp"
#include "core/field_path.hpp"
#include "core/text.hpp"
#include "query/expression/operators/families.hpp"
#include "query/expression/parser.hpp"
#include "query/expression/results.hpp"
#include "query/expression/value_set.hpp"

namespace mayfly {
namespace {

// Equal elements keep their order.
template <typename Compare>
Value sortedArray(const Frame& frame, const std::vector<Value>& elements, Compare compare) {
  std::vector<uint32_t> order(elements.size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](uint32_t a, uint32_t b) {
    frame.tick();
    const int result = compare(elements[a], elements[b]);
    return result != 0 ? result < 0 : a < b;
  });
  return makeArray(frame, [&](Builder& out) {
    for (const uint32_t position : order) out.push(elements[position]);
  });
}

// The order of a set is not defined, but people come to rely on mongod's, which is sorted.
Value sortedSet(const OperatorCall& call, const ValueSet& set) {
  return sortedArray(call.frame(), set.values(),
                     [&](Value a, Value b) { return compareValues(a, b, call.frame().collator()); });
}

void insertAll(const OperatorCall& call, ValueSet& set, ArrayView elements) {
  for (const Value element : elements) {
    call.frame().tick();
    set.insert(element);
  }
}

ValueSet setOf(const OperatorCall& call, ArrayView elements) {
  ValueSet set(call.frame().collator());
  insertAll(call, set, elements);
  return set;
}

bool containsAll(const ValueSet& set, const ValueSet& others) {
  return std::all_of(others.values().begin(), others.values().end(), [&](Value value) { return set.contains(value); });
}

Value setUnion(const OperatorCall& call) {
  ValueSet all(call.frame().collator());
  for (size_t at = 0; at < call.size(); ++at) {
    const Value operand = evaluateHolding(call, at, all.footprint());
    if (operand.isNullish()) return Value::null();
    insertAll(call, all, call.array(operand, ErrorCode{17043}, "each argument"));
  }
  return sortedSet(call, all);
}

Value setIntersection(const OperatorCall& call) {
  ValueSet common;
  for (size_t at = 0; at < call.size(); ++at) {
    const Value operand = evaluateHolding(call, at, common.footprint());
    if (operand.isNullish()) return Value::null();
    ValueSet next = setOf(call, call.array(operand, ErrorCode{17047}, "each argument"));
    if (at > 0) {
      const ValueSet allowed = std::exchange(next, ValueSet(call.frame().collator()));
      for (const Value value : common.values()) {
        if (allowed.contains(value)) next.insert(value);
      }
    }
    common = std::move(next);
  }
  return sortedSet(call, common);
}

Value setDifference(const OperatorCall& call) {
  const auto [first, second] = call.evaluate<2>();
  if (anyNullish(first, second)) return Value::null();
  const ArrayView elements = call.array(first, ErrorCode{17048}, "its first argument");
  ValueSet seen = setOf(call, call.array(second, ErrorCode{17049}, "its second argument"));
  return makeArray(call.frame(), [&](Builder& out) {
    for (const Value element : elements) {
      call.frame().tick();
      if (seen.insert(element).isNew) out.push(element);
    }
  });
}

Value setEquals(const OperatorCall& call) {
  for (size_t at = 0; at < call.size(); ++at) {
    if (call.isConstant(at)) call.array(call.evaluate(at), ErrorCode{5887502}, "each argument");
  }
  const auto operand = [&](size_t at, size_t heldBytes) {
    return setOf(call, call.array(evaluateHolding(call, at, heldBytes), ErrorCode{17044}, "each argument"));
  };
  const ValueSet first = operand(0, 0);
  for (size_t at = 1; at < call.size(); ++at) {
    const ValueSet other = operand(at, first.footprint());
    if (other.size() != first.size() || !containsAll(first, other)) return false;
  }
  return true;
}

Value setIsSubset(const OperatorCall& call) {
  const auto [first, second] = call.evaluate<2>();
  // mongod has another implementation, with other codes, for when only the second is constant.
  const bool isPrepared = call.isConstant(1) && !call.isConstant(0);
  if (isPrepared) call.array(second, ErrorCode{17311}, "its second argument");
  const ValueSet part = setOf(call, call.array(first, ErrorCode{isPrepared ? 17310 : 17046}, "its first argument"));
  return containsAll(setOf(call, call.array(second, ErrorCode{17042}, "its second argument")), part);
}

bool hasElement(const OperatorCall& call, bool truth, ErrorCode notAnArray) {
  for (const Value element : call.array(call.evaluate(0), notAnArray)) {
    if (element.isTruthy() == truth) return true;
  }
  return false;
}

bool isDirection(Value value) { return value.isNumber() && (value.toDouble() == 1 || value.toDouble() == -1); }

Value sortField(Value element, std::string_view path) {
  const Value field = element.isObject() ? valueAtPath(element.asDocument(), path) : Value();
  return nullIfMissing(field);
}

// Unlike in a sort of documents, arrays compare whole.
Value sortArray(const OperatorCall& call, const Value& order) {
  const Value input = call.evaluate(0);
  if (input.isNullish()) return Value::null();
  const Collator* collator = call.frame().collator();
  return sortedArray(call.frame(), elementsOf(call.array(input, ErrorCode{2942504}, "'input'")), [&](Value a, Value b) {
    if (order.isNumber()) return compareValues(a, b, collator) * static_cast<int>(order.toDouble());
    for (const auto& [path, direction] : order.asDocument()) {
      call.frame().query.operation->tickBytes(a.bytes().size() + b.bytes().size());
      const int result = compareValues(sortField(a, path), sortField(b, path), collator);
      if (result != 0) return result * static_cast<int>(direction.toDouble());
    }
    return 0;
  });
}

void checkSortFields(DocView pattern) {
  if (pattern.empty()) fail(ErrorCode{2942505}, "$sortArray requires at least one field in 'sortBy'");
  for (const auto& [path, direction] : pattern) {
    if (!isDirection(direction) || hasEmptyPart(path)) {
      fail(ErrorCode{2942505}, "$sortArray requires paths with 1 or -1 in 'sortBy', not {}", describe(pattern));
    }
  }
}

ExpressionPtr parseSortArray(const Operator& row, Value spec, ExpressionParser& parser) {
  static constexpr NamedArguments kSyntax{
      ErrorCode{2942500}, ErrorCode{2942501}, {{"input", ErrorCode{2942502}}, {"sortBy", ErrorCode{2942503}}}};
  const auto written = kSyntax.read(row.name, spec);
  const Value order = written[1];
  if (order.isObject()) {
    checkSortFields(order.asDocument());
  } else if (!isDirection(order)) {
    fail(ErrorCode{order.isNumber() ? 2942506 : 2942507}, "$sortArray sorts by 1, -1 or an object, not {}",
         describe(order));
  }
  return parser.call(row, parser.parseEach({written[0]}), sortArray, order);
}

constexpr Operator kOperators[] = {
    {"$allElementsTrue", exactly(1),
     [](const OperatorCall& call) -> Value { return !hasElement(call, false, ErrorCode{17040}); }},
    {"$anyElementTrue", exactly(1),
     [](const OperatorCall& call) -> Value { return hasElement(call, true, ErrorCode{17041}); }},
    {"$setDifference", exactly(2), setDifference},
    {"$setEquals", atLeast(2, ErrorCode{17045}), setEquals},
    {"$setIntersection", kAnyNumber, setIntersection, Regrouping::Commutative},
    {"$setIsSubset", exactly(2), setIsSubset},
    {"$setUnion", kAnyNumber, setUnion, Regrouping::Commutative},
    {"$sortArray", parseSortArray},
};

}  // namespace

const OperatorFamily kSetOperators{"Sets and order", kOperators};

}  // namespace mayfly
