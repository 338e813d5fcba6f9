// Rounding, powers, logarithms and trigonometry of decimals. Pure functions.
#pragma once

#include "core/decimal.hpp"

namespace mayfly {

enum class Rounding : uint8_t { HalfEven, Down, Up, TowardZero };

// With exactly `places` digits after the point, or as many zeros before it if negative. NaN past 34 digits.
Decimal quantize(Decimal value, int places, Rounding rounding);
Decimal roundToIntegral(Decimal value, Rounding rounding);

enum class DecimalFunction : uint8_t {
  Sqrt,
  Exp,
  Log,
  Log2,
  Log10,
  Sin,
  Cos,
  Tan,
  Asin,
  Acos,
  Atan,
  Sinh,
  Cosh,
  Tanh,
  Asinh,
  Acosh,
  Atanh
};

Decimal calculate(DecimalFunction function, Decimal x);
Decimal power(Decimal base, Decimal exponent);
Decimal arcTangent(Decimal y, Decimal x);

}  // namespace mayfly
