#include "query/expression/numbers.hpp"
#include "query/expression/operators/families.hpp"

namespace mayfly {
namespace {

int64_t bitsOf(const OperatorCall& call, Value value) {
  if (!value.isInteger()) call.reject(ErrorCode::TypeMismatch, "ints or longs", value);
  return value.asInt64();
}

template <typename Combine>
Value combine(const OperatorCall& call, int64_t bits, Combine with) {
  bool isLong = false;
  for (size_t at = 0; at < call.size(); ++at) {
    const Value value = call.evaluate(at);
    if (value.isNullish()) return Value::null();
    bits = with(bits, bitsOf(call, value));
    isLong |= value.is(Type::Int64);
  }
  return isLong ? Value(bits) : Value::narrowest(bits);
}

Value bitAnd(const OperatorCall& call) {
  return combine(call, -1, [](int64_t a, int64_t b) { return a & b; });
}

Value bitOr(const OperatorCall& call) {
  return combine(call, 0, [](int64_t a, int64_t b) { return a | b; });
}

Value bitXor(const OperatorCall& call) {
  return combine(call, 0, [](int64_t a, int64_t b) { return a ^ b; });
}

Value bitNot(const OperatorCall& call, Value number) {
  const int64_t bits = ~bitsOf(call, number);
  return number.is(Type::Int64) ? Value(bits) : Value::narrowest(bits);
}

constexpr Operator kOperators[] = {
    {"$bitAnd", kAnyNumber, bitAnd, Regrouping::Commutative},
    {"$bitNot", exactly(1), ofOneNumber<bitNot>},
    {"$bitOr", kAnyNumber, bitOr, Regrouping::Commutative},
    {"$bitXor", kAnyNumber, bitXor, Regrouping::Commutative},
};

}  // namespace

const OperatorFamily kBitwiseOperators{"Bitwise", kOperators};

}  // namespace mayfly
