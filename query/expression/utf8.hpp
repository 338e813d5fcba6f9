// Walking UTF-8 by code points. Strings are not validated on the way in, so a code point here is any byte that is not
// a continuation byte, with the continuation bytes that follow it. Pure functions.
#pragma once

#include <unicode/utf8.h>

#include <algorithm>
#include <bit>
#include <string_view>

namespace mayfly {

inline bool isContinuationByte(char byte) { return (byte & 0xc0) == 0x80; }

inline size_t countCodePoints(std::string_view text) {
  return text.size() - static_cast<size_t>(std::count_if(text.begin(), text.end(), isContinuationByte));
}

// The length in bytes of the first `count` code points, or of the text if it has fewer.
inline size_t codePointBytes(std::string_view text, size_t count) {
  size_t at = 0;
  for (; count > 0 && at < text.size(); --count) {
    for (++at; at < text.size() && isContinuationByte(text[at]);) ++at;
  }
  return at;
}

// Whether a walk over `count` code points that trusts each first byte for its length meets a stray continuation byte.
inline bool hasStrayByte(std::string_view text, size_t count = SIZE_MAX) {
  for (size_t at = 0; count > 0 && at < text.size(); --count) {
    if (isContinuationByte(text[at])) return true;
    at += static_cast<size_t>(std::max(1, std::countl_one(static_cast<uint8_t>(text[at]))));
  }
  return false;
}

inline bool isValidUtf8(std::string_view text) {
  UChar32 codePoint = 0;
  // NOLINTNEXTLINE(bugprone-inc-dec-in-conditions): within ICU's macro.
  for (int64_t at = 0; at < std::ssize(text) && codePoint >= 0;) U8_NEXT(text, at, std::ssize(text), codePoint);
  return codePoint >= 0;
}

}  // namespace mayfly
