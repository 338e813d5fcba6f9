// IEEE 754 decimal128 in BSON's encoding. Arithmetic rounds ties to even. A plain value, usable on any thread.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace mayfly {

struct Decimal {
  uint64_t low = 0;
  uint64_t high = uint64_t{0x3040} << 48;  // zero, with exponent 0

  static Decimal fromInteger(int64_t value);
  // Rounded to 15 digits, as mongod does in arithmetic and conversions.
  static Decimal fromDouble(double value);
  // Rounded to 34 digits, as mongod does in comparisons.
  static Decimal fromDoubleExactly(double value);
  // Nothing if the text is not a number, or is out of range. Further digits are rounded away.
  static std::optional<Decimal> parse(std::string_view text);

  double toDouble() const;
  // Rounded toward zero; nothing if it does not fit.
  std::optional<int64_t> toInteger() const;
  // Ties go to even.
  Decimal nearestInteger() const;
  std::string text() const;

  bool isNan() const { return (high >> 58 & 0x1f) == 0x1f; }
  bool isInfinite() const { return (high >> 58 & 0x1f) == 0x1e; }
  bool isNegative() const { return high >> 63 != 0; }
  bool isZero() const;
  bool isIntegral() const;
  // Of a finite value: it is coefficient() * 10^exponent().
  __uint128_t coefficient() const;
  int exponent() const;

  Decimal operator-() const { return {low, high ^ uint64_t{1} << 63}; }
  Decimal abs() const { return isNegative() ? -*this : *this; }
};

Decimal operator+(Decimal a, Decimal b);
Decimal operator-(Decimal a, Decimal b);
Decimal operator*(Decimal a, Decimal b);
Decimal operator/(Decimal a, Decimal b);
// The sign follows the dividend.
Decimal operator%(Decimal a, Decimal b);
// Negative, zero or positive. NaN equals NaN and is below every number.
int compareDecimals(Decimal a, Decimal b);

}  // namespace mayfly
