#include "core/error.hpp"

#include <cstdio>
#include <cstdlib>

namespace mayfly {

std::string codeName(ErrorCode code) {
  switch (code) {
#define MAYFLY_NAME(name, number) \
  case ErrorCode::name: return #name;
    MAYFLY_ERROR_CODES(MAYFLY_NAME)
#undef MAYFLY_NAME
    default: return fmt::format("Location{}", static_cast<int32_t>(code));
  }
}

void throwFormatted(ErrorCode code, fmt::string_view format, fmt::format_args args) {
  throw Error(code, fmt::vformat(format, args));
}

void failUnsupported(std::string_view feature) {
  fail(ErrorCode::CommandNotSupported, "Mayfly does not support {}", feature);
}

void invariantBroken(const char* condition, const char* file, int line) {
  fmt::print(stderr, "{}:{}: invariant broken: {}\n", file, line, condition);
  std::abort();
}

}  // namespace mayfly
