// Powers, roots and logarithms.

#include <cmath>

#include "core/compare.hpp"
#include "query/expression/numbers.hpp"
#include "query/expression/operators/families.hpp"

namespace mayfly {
namespace {

// NaN passes every check of a domain.
bool isNegative(Value number) { return !number.isNan() && compareValues(number, 0) < 0; }

void checkPositive(const OperatorCall& call, Value number, ErrorCode code) {
  if (isNegative(number) || !number.isTruthy()) call.reject(code, "a positive number", number);
}

Value squareRoot(const OperatorCall& call, Value number) {
  if (isNegative(number)) call.reject(ErrorCode{28714}, "a number that is not negative", number);
  return calculate(call, number, std::sqrt, DecimalFunction::Sqrt);
}

Value exponential(const OperatorCall& call, Value number) {
  return calculate(call, number, std::exp, DecimalFunction::Exp);
}

Value naturalLogarithm(const OperatorCall& call, Value number) {
  checkPositive(call, number, ErrorCode{28766});
  if (number.isNan()) return number.toDouble();
  return calculate(call, number, std::log, DecimalFunction::Log);
}

Value commonLogarithm(const OperatorCall& call, Value number) {
  checkPositive(call, number, ErrorCode{28761});
  if (number.isNan()) return number.toDouble();
  return calculate(call, number, std::log10, DecimalFunction::Log10);
}

Value logarithm(const OperatorCall& call) {
  const auto [number, base] = call.evaluate<2>();
  if (anyNullish(number, base)) return Value::null();
  call.number(number, ErrorCode{28756}, "its first argument");
  call.number(base, ErrorCode{28757}, "the base");
  checkPositive(call, number, ErrorCode{28758});
  checkPositive(call, base, ErrorCode{28759});
  if (compareValues(base, 1) == 0) call.fail(ErrorCode{28759}, "cannot take 1 as the base");
  if (!anyDecimal(number, base) || number.isNan() || base.isNan())
    return std::log(number.toDouble()) / std::log(base.toDouble());
  if (compareValues(base, 2) == 0) return call.frame().arena.copy(calculate(DecimalFunction::Log2, number.toDecimal()));
  if (compareValues(base, 10) == 0)
    return call.frame().arena.copy(calculate(DecimalFunction::Log10, number.toDecimal()));
  const auto logOf = [](Value x) { return calculate(DecimalFunction::Log, x.toDecimal()); };
  return call.frame().arena.copy(logOf(number) / logOf(base));
}

// Nothing if the result is a fraction or overflows.
std::optional<int64_t> integerPower(int64_t base, int64_t exponent) {
  if (base == 1 || base == -1) return exponent % 2 == 0 ? 1 : base;
  if (base == 0) return exponent == 0 ? 1 : 0;
  if (exponent < 0) return std::nullopt;
  int64_t result = 1;
  for (; exponent > 0; --exponent) {
    if (__builtin_mul_overflow(result, base, &result)) return std::nullopt;
  }
  return result;
}

// mongod treats every power as inexact, so the result has all 34 digits.
Decimal decimalPower(Decimal base, Decimal exponent) {
  constexpr Decimal kZeroOfLowestExponent{0, 0};
  constexpr int kPlaces = 33;
  const Decimal result = power(base, exponent);
  return result.isZero() ? kZeroOfLowestExponent
                         : result * quantize(Decimal::fromInteger(1), kPlaces, Rounding::HalfEven);
}

Value raise(const OperatorCall& call) {
  const auto [base, exponent] = call.evaluate<2>();
  if (anyNullish(base, exponent)) return Value::null();
  call.number(base, ErrorCode{28762}, "the base");
  call.number(exponent, ErrorCode{28763}, "the exponent");
  if (!base.isTruthy() && isNegative(exponent)) call.fail(ErrorCode{28764}, "cannot raise 0 to a negative power");
  if (anyDecimal(base, exponent)) return call.frame().arena.copy(decimalPower(base.toDecimal(), exponent.toDecimal()));
  if (base.isInteger() && exponent.isInteger()) {
    if (const auto exact = integerPower(base.asInt64(), exponent.asInt64())) {
      return base.is(Type::Int64) || exponent.is(Type::Int64) ? Value(*exact) : Value::narrowest(*exact);
    }
  }
  return std::pow(base.toDouble(), exponent.toDouble());
}

constexpr Operator kOperators[] = {
    {"$exp", exactly(1), ofOneNumber<exponential>},
    {"$ln", exactly(1), ofOneNumber<naturalLogarithm>},
    {"$log", exactly(2), logarithm},
    {"$log10", exactly(1), ofOneNumber<commonLogarithm>},
    {"$pow", exactly(2), raise},
    {"$sqrt", exactly(1), ofOneNumber<squareRoot>},
};

}  // namespace

const OperatorFamily kPowerOperators{"Powers and logarithms", kOperators};

}  // namespace mayfly
