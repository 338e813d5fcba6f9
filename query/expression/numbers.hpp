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

// As toWholeNumber(), but it throws for other types and for a double out of range. A decimal out of range
// gives the lowest long.
int64_t coerceToInt64(const OperatorCall& call, Value value);

// Applies whichever of the two suits the number's type.
inline Value calculate(const OperatorCall& call, Value number, double (*ofDouble)(double), DecimalFunction ofDecimal) {
  if (number.is(Type::Decimal)) return call.frame().arena.copy(calculate(ofDecimal, number.asDecimal()));
  return ofDouble(number.toDouble());
}

// An optional position in a string or an array: `absent` if the argument was not given.
size_t positionArgument(const OperatorCall& call, size_t argument, size_t absent);

// Makes an operator of a function of one number. Null gives null, and any other type is an error.
template <Value (*Function)(const OperatorCall&, Value number)>
Value ofOneNumber(const OperatorCall& call) {
  const Value value = call.evaluate(0);
  return value.isNullish() ? Value::null() : Function(call, call.number(value, ErrorCode{28765}));
}

}  // namespace mayfly
