// power() of decimal_math.hpp. It has a file of its own because of the heavy header.
#include <boost/multiprecision/cpp_dec_float.hpp>

#include "core/decimal_library.hpp"
#include "core/decimal_math.hpp"

namespace mayfly {
namespace {

using Wide = boost::multiprecision::number<boost::multiprecision::cpp_dec_float<60>, boost::multiprecision::et_off>;

Decimal narrowed(const Wide& number) {
  constexpr int kPlacesAfterFirstDigit = 33;
  _IDEC_flags flags = 0;
  std::string text = number.str(kPlacesAfterFirstDigit, std::ios_base::scientific);
  return fromLibrary(bid128_from_string(text.data(), BID_ROUNDING_TO_NEAREST, &flags));
}

Decimal multiplyAdd(Decimal a, Decimal b, Decimal c) {
  _IDEC_flags flags = 0;
  return fromLibrary(bid128_fma(toLibrary(a), toLibrary(b), toLibrary(c), BID_ROUNDING_TO_NEAREST, &flags));
}

// e to the power of (exponent * ln base). The logarithm comes in two parts, split after 28 places, and the second
// corrects the result together with what the product has rounded away.
Decimal powerByLogarithm(Decimal base, Decimal exponent) {
  static const Wide kScale("1e28");
  const Wide logarithm = log(Wide(base.text()));
  const Wide leading = trunc(logarithm * kScale) / kScale;
  const Decimal product = exponent * narrowed(leading);
  const Decimal result = calculate(DecimalFunction::Exp, product);
  if (result.isZero() || result.isInfinite()) return result;
  const Decimal roundedAway = multiplyAdd(exponent, narrowed(leading), -product);
  return multiplyAdd(result, multiplyAdd(exponent, narrowed(logarithm - leading), roundedAway), result);
}

}  // namespace

// The system's library multiplies out a whole exponent. The one in mongod does not, which shows in the last digit.
Decimal power(Decimal base, Decimal exponent) {
  _IDEC_flags flags = 0;
  if (compareDecimals(base, Decimal::fromInteger(2)) == 0)
    return fromLibrary(bid128_exp2(toLibrary(exponent), BID_ROUNDING_TO_NEAREST, &flags));
  if (compareDecimals(base, Decimal::fromInteger(10)) == 0)
    return fromLibrary(bid128_exp10(toLibrary(exponent), BID_ROUNDING_TO_NEAREST, &flags));
  const Decimal plain = fromLibrary(bid128_pow(toLibrary(base), toLibrary(exponent), BID_ROUNDING_TO_NEAREST, &flags));
  const auto isOrdinary = [](Decimal x) { return !x.isNan() && !x.isInfinite() && !x.isZero(); };
  if (!isOrdinary(base) || !isOrdinary(exponent) || !exponent.isIntegral()) return plain;
  const Decimal magnitude = powerByLogarithm(base.abs(), exponent);
  return plain.isNegative() ? -magnitude : magnitude;
}

}  // namespace mayfly
