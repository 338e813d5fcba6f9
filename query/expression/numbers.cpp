#include "query/expression/numbers.hpp"

#include <cmath>

namespace mayfly {

int64_t coerceToInt64(const OperatorCall& call, Value value) {
  call.number(value, ErrorCode{16004});
  if (value.isInteger()) return value.asInt64();
  if (value.is(Type::Decimal))
    return roundToIntegral(value.asDecimal(), Rounding::HalfEven).toInteger().value_or(INT64_MIN);
  const auto whole = Value(std::trunc(value.asDouble())).toExactInt64();
  if (!whole) call.reject(ErrorCode{31109}, "a number in the range of a long", value);
  return *whole;
}

size_t positionArgument(const OperatorCall& call, size_t argument, size_t absent) {
  if (!call.has(argument)) return absent;
  const int32_t position = call.int32(call.evaluate(argument), ErrorCode{40096}, "a position");
  if (position < 0) call.reject(ErrorCode{40097}, "a position that is not negative", position);
  return static_cast<size_t>(position);
}

}  // namespace mayfly
