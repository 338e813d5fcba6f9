// Splits text into words, and reduces them to the terms that a text index holds. Belongs to one thread at a time.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "query/text/language.hpp"

struct sb_stemmer;

namespace mayfly {

// Which differences between letters count. The index keeps neither.
struct Sensitivity {
  bool toCase = false;
  bool toDiacritics = false;
};

class Tokenizer {
 public:
  // Indexes before version 3 know nothing of Unicode: they treat other letters than ASCII's as opaque.
  Tokenizer(const Language& language, int indexVersion, Sensitivity sensitivity = {});

  // Takes the next term from the front of `text`, passing over stop words. False if there is none.
  bool next(std::string_view& text, std::string& term, bool keepsStopWords = false) const;
  // Without the differences that do not count.
  std::string normalised(std::string_view text) const;
  const Language& language() const { return *language_; }

 private:
  bool isDelimiter(int32_t character) const;
  std::string_view nextWord(std::string_view& text) const;
  std::string folded(std::string_view text) const;
  void dropDiacritics(std::string& text) const;

  const Language* language_;
  bool knowsUnicode_;
  Sensitivity sensitivity_;
  std::unique_ptr<sb_stemmer, void (*)(sb_stemmer*)> stemmer_;
};

}  // namespace mayfly
