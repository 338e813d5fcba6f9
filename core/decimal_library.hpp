// Intel's decimal library, for the few sources that call it. Its functions keep no state.
#pragma once

// clang-format off
#include <cwchar>
#include <bid_conf.h>
#include <bid_functions.h>
// clang-format on

#include "core/decimal.hpp"

namespace mayfly {

inline BID_UINT128 toLibrary(Decimal value) { return {{value.low, value.high}}; }
inline Decimal fromLibrary(BID_UINT128 value) { return {value.w[0], value.w[1]}; }

}  // namespace mayfly
