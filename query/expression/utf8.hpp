// Walking UTF-8 by code points. Strings are not validated on the way in, so a code point here is any byte that is not
// a continuation byte, with the continuation bytes that follow it. Pure functions.
#pragma once

#include <algorithm>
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

}  // namespace mayfly
