#include "core/decimal.hpp"

#include <bson/bson.h>
#include <fmt/core.h>

#include <cmath>

#include "core/decimal_library.hpp"
#include "core/text.hpp"

namespace mayfly {
namespace {

constexpr int kExponentBias = 6176;

template <auto Function>
Decimal rounded(Decimal a, Decimal b) {
  _IDEC_flags flags = 0;
  return fromLibrary(Function(toLibrary(a), toLibrary(b), BID_ROUNDING_TO_NEAREST, &flags));
}

// This form of the encoding can only hold coefficients past 34 digits, which count as zero.
bool hasLongForm(Decimal value) { return (value.high >> 61 & 3) == 3; }

// The library reads as much as it can, and makes zero or NaN of the rest.
bool isNumeral(std::string_view text) {
  const auto skipSign = [&] { text.remove_prefix(text.starts_with('-') || text.starts_with('+') ? 1 : 0); };
  const auto skipDigits = [&] {
    const size_t count = std::min(text.find_first_not_of("0123456789"), text.size());
    text.remove_prefix(count);
    return count;
  };
  skipSign();
  if (equalIgnoringCase(text, "nan") || equalIgnoringCase(text, "inf") || equalIgnoringCase(text, "infinity"))
    return true;
  size_t digits = skipDigits();
  if (text.starts_with('.')) {
    text.remove_prefix(1);
    digits += skipDigits();
  }
  if (digits == 0 || text.empty()) return digits > 0;
  if (text.front() != 'e' && text.front() != 'E') return false;
  text.remove_prefix(1);
  skipSign();
  return skipDigits() > 0 && text.empty();
}

}  // namespace

Decimal Decimal::fromInteger(int64_t value) { return fromLibrary(bid128_from_int64(value)); }

Decimal Decimal::fromDouble(double value) {
  if (!std::isfinite(value) || value == 0) return fromDoubleExactly(value);
  return parse(fmt::format("{:.14e}", value)).value_or(Decimal{});
}

Decimal Decimal::fromDoubleExactly(double value) {
  _IDEC_flags flags = 0;
  return fromLibrary(binary64_to_bid128(value, BID_ROUNDING_TO_NEAREST, &flags));
}

std::optional<Decimal> Decimal::parse(std::string_view text) {
  if (!isNumeral(text)) return std::nullopt;
  std::string terminated(text);
  _IDEC_flags flags = 0;
  const Decimal value = fromLibrary(bid128_from_string(terminated.data(), BID_ROUNDING_TO_NEAREST, &flags));

  if ((flags & (BID_OVERFLOW_EXCEPTION | BID_UNDERFLOW_EXCEPTION)) != 0) return std::nullopt;
  return value;
}

double Decimal::toDouble() const {
  _IDEC_flags flags = 0;
  return bid128_to_binary64(toLibrary(*this), BID_ROUNDING_TO_NEAREST, &flags);
}

std::optional<int64_t> Decimal::toInteger() const {
  _IDEC_flags flags = 0;
  const int64_t value = bid128_to_int64_int(toLibrary(*this), &flags);
  if ((flags & BID_INVALID_EXCEPTION) != 0) return std::nullopt;
  return value;
}

Decimal Decimal::nearestInteger() const {
  _IDEC_flags flags = 0;
  return fromLibrary(bid128_round_integral_nearest_even(toLibrary(*this), &flags));
}

std::string Decimal::text() const {
  if (isNan()) return "NaN";
  if (isInfinite()) return isNegative() ? "-Infinity" : "Infinity";
  const bson_decimal128_t value{.low = low, .high = high};
  char buffer[BSON_DECIMAL128_STRING];
  bson_decimal128_to_string(&value, buffer);
  return buffer;
}

bool Decimal::isZero() const { return bid128_isZero(toLibrary(*this)) != 0; }

bool Decimal::isIntegral() const {
  if (isNan() || isInfinite()) return false;
  _IDEC_flags flags = 0;
  return compareDecimals(*this, fromLibrary(bid128_round_integral_zero(toLibrary(*this), &flags))) == 0;
}

__uint128_t Decimal::coefficient() const {
  return isZero() ? 0 : __uint128_t{high & ((uint64_t{1} << 49) - 1)} << 64 | low;
}

int Decimal::exponent() const {
  return static_cast<int>(high >> (hasLongForm(*this) ? 47 : 49) & 0x3fff) - kExponentBias;
}

Decimal operator+(Decimal a, Decimal b) { return rounded<bid128_add>(a, b); }
Decimal operator-(Decimal a, Decimal b) { return rounded<bid128_sub>(a, b); }
Decimal operator*(Decimal a, Decimal b) { return rounded<bid128_mul>(a, b); }
Decimal operator/(Decimal a, Decimal b) { return rounded<bid128_div>(a, b); }

Decimal operator%(Decimal a, Decimal b) {
  _IDEC_flags flags = 0;
  return fromLibrary(bid128_fmod(toLibrary(a), toLibrary(b), &flags));
}

int compareDecimals(Decimal a, Decimal b) {
  if (a.isNan() || b.isNan()) return static_cast<int>(b.isNan()) - static_cast<int>(a.isNan());
  _IDEC_flags flags = 0;
  if (bid128_quiet_less(toLibrary(a), toLibrary(b), &flags) != 0) return -1;
  return bid128_quiet_less(toLibrary(b), toLibrary(a), &flags);
}

}  // namespace mayfly
