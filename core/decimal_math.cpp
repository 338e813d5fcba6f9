#include "core/decimal_math.hpp"

#include <array>

#include "core/decimal_library.hpp"

namespace mayfly {
namespace {

// In the order of Rounding and of DecimalFunction.
constexpr _IDEC_round kModes[] = {BID_ROUNDING_TO_NEAREST, BID_ROUNDING_DOWN, BID_ROUNDING_UP, BID_ROUNDING_TO_ZERO};
constexpr std::array kFunctions = {bid128_sqrt, bid128_exp,  bid128_log,   bid128_log2,  bid128_log10, bid128_sin,
                                   bid128_cos,  bid128_tan,  bid128_asin,  bid128_acos,  bid128_atan,  bid128_sinh,
                                   bid128_cosh, bid128_tanh, bid128_asinh, bid128_acosh, bid128_atanh};

_IDEC_round modeOf(Rounding rounding) { return kModes[static_cast<size_t>(rounding)]; }

}  // namespace

Decimal quantize(Decimal value, int places, Rounding rounding) {
  _IDEC_flags flags = 0;
  const BID_UINT128 unit = bid128_scalbn(bid128_from_int32(1), -places, BID_ROUNDING_TO_NEAREST, &flags);
  return fromLibrary(bid128_quantize(toLibrary(value), unit, modeOf(rounding), &flags));
}

Decimal roundToIntegral(Decimal value, Rounding rounding) {
  _IDEC_flags flags = 0;
  return fromLibrary(bid128_round_integral_exact(toLibrary(value), modeOf(rounding), &flags));
}

Decimal calculate(DecimalFunction function, Decimal x) {
  _IDEC_flags flags = 0;
  return fromLibrary(kFunctions[static_cast<size_t>(function)](toLibrary(x), BID_ROUNDING_TO_NEAREST, &flags));
}

Decimal arcTangent(Decimal y, Decimal x) {
  _IDEC_flags flags = 0;
  return fromLibrary(bid128_atan2(toLibrary(y), toLibrary(x), BID_ROUNDING_TO_NEAREST, &flags));
}

}  // namespace mayfly
