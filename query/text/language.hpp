// The languages of text search. Constant, and usable on any thread.
#pragma once

#include <string_view>

namespace mayfly {

struct Language {
  // By its name or its two-letter code, in any case. Null if there is none.
  static const Language* find(std::string_view name);

  // `word` is in lower case.
  bool isStopWord(std::string_view word) const;

  // Snowball's name for it too, except for "none".
  const char* name;
  std::string_view code;
  // Each between two spaces.
  std::string_view stopWords;
};

}  // namespace mayfly
