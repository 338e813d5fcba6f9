// What every unit test includes: Catch2 in either major version, and a few helpers.
#pragma once

#if __has_include(<catch2/catch_test_macros.hpp>)
#include <catch2/catch_test_macros.hpp>
#else
#include <catch2/catch.hpp>
#endif

#include "core/error.hpp"

namespace mayfly {

// The code of the Error that `action` throws, or Ok.
template <typename Action>
ErrorCode errorOf(Action action) {
  try {
    action();
  } catch (const Error& error) {
    return error.code();
  }
  return ErrorCode::Ok;
}

}  // namespace mayfly
