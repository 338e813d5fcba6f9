// The one error type. Bad input throws Error and becomes a reply; a broken invariant ends the process.
#pragma once

#include <fmt/core.h>

#include <exception>
#include <string>
#include <string_view>

#include "core/document.hpp"
#include "core/error_codes.hpp"

namespace mayfly {

class Error : public std::exception {
 public:
  Error(ErrorCode code, std::string message, Document details = {})
      : code_(code), message_(std::move(message)), details_(std::move(details)) {}

  ErrorCode code() const { return code_; }
  const std::string& message() const { return message_; }
  // Further fields of the reply, such as `keyPattern` or `errInfo`; may be null.
  const Document& details() const { return details_; }
  const char* what() const noexcept override { return message_.c_str(); }

 private:
  ErrorCode code_;
  std::string message_;
  Document details_;
};

[[noreturn]] void throwFormatted(ErrorCode code, fmt::string_view format, fmt::format_args args);

template <typename... Args>
[[noreturn]] void fail(ErrorCode code, fmt::format_string<Args...> format, Args&&... args) {
  throwFormatted(code, format, fmt::make_format_args(args...));
}

// For a feature that mongod has and Mayfly lacks; `feature` names it.
[[noreturn]] void failUnsupported(std::string_view feature);

[[noreturn]] void invariantBroken(const char* condition, const char* file, int line);

#define MAYFLY_INVARIANT(condition) ((condition) ? void() : ::mayfly::invariantBroken(#condition, __FILE__, __LINE__))

}  // namespace mayfly
