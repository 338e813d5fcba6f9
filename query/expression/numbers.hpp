// What the numeric operators share. Pure functions.
#pragma once

#include "core/decimal_math.hpp"
#include "query/expression/call.hpp"

namespace mayfly {

inline bool anyDecimal(Value a, Value b) { return a.is(Type::Decimal) || b.is(Type::Decimal); }

// As mongod coerces a number: a double is cut toward zero, but a decimal is rounded. Saturates, and NaN gives 0.
inline int64_t toWholeNumber(Value number) {
  if (!number.is(Type::Decimal)) return number.toInt64();
  return Value(roundToIntegral(number.asDecimal(), Rounding::HalfEven)).toInt64();
}

// Makes an operator of a function of one number. Null gives null, and any other type is an error.
template <Value (*Function)(const Call&, Value number)>
Value ofOneNumber(const Call& call) {
  const Value value = call.evaluate(0);
  return value.isNullish() ? Value::null() : Function(call, call.number(value, ErrorCode{28765}));
}

}  // namespace mayfly
