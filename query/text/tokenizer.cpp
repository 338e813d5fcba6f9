#include "query/text/tokenizer.hpp"

#include <libstemmer.h>
#include <unicode/normalizer2.h>
#include <unicode/uchar.h>
#include <unicode/utf8.h>

#include <algorithm>
#include <cctype>

#include "core/error.hpp"

namespace mayfly {
namespace {

constexpr UChar32 kFirstNonAscii = 0x80;

// Bytes that are not UTF-8 read as the replacement character.
UChar32 takeCharacter(std::string_view& text) {
  const auto* bytes = reinterpret_cast<const uint8_t*>(text.data());
  const auto size = static_cast<int32_t>(text.size());
  int32_t length = 0;
  UChar32 character = 0;
  U8_NEXT_OR_FFFD(bytes, length, size, character);  // NOLINT(bugprone-inc-dec-in-conditions): ICU's macro
  text.remove_prefix(static_cast<size_t>(length));
  return character;
}

bool isAscii(std::string_view text) {
  return std::all_of(text.begin(), text.end(), [](char c) { return static_cast<uint8_t>(c) < kFirstNonAscii; });
}

icu::UnicodeString withoutDiacritics(const icu::UnicodeString& text) {
  UErrorCode status = U_ZERO_ERROR;
  const icu::Normalizer2* apart = icu::Normalizer2::getNFDInstance(status);
  const icu::Normalizer2* together = icu::Normalizer2::getNFCInstance(status);
  MAYFLY_INVARIANT(U_SUCCESS(status));
  icu::UnicodeString plain;
  // One character at a time, since normalising a long run of marks is quadratic.
  for (int32_t at = 0; at < text.length(); at = text.moveIndex32(at, 1)) {
    icu::UnicodeString parts = apart->normalize(icu::UnicodeString(text.char32At(at)), status);
    icu::UnicodeString kept;
    for (int32_t part = 0; part < parts.length(); part = parts.moveIndex32(part, 1)) {
      if (u_hasBinaryProperty(parts.char32At(part), UCHAR_DIACRITIC) == 0) kept.append(parts.char32At(part));
    }
    plain += together->normalize(kept, status);
  }
  return plain;
}

}  // namespace

Tokenizer::Tokenizer(const Language& language, int indexVersion, Sensitivity sensitivity)
    : language_(&language),
      knowsUnicode_(indexVersion >= 3),
      sensitivity_(sensitivity),
      stemmer_(sb_stemmer_new(language.name, "UTF_8"), sb_stemmer_delete) {}

bool Tokenizer::isDelimiter(UChar32 character) const {
  if (character == '\'') return language_->code != "en";
  if (character < kFirstNonAscii)
    return character != '_' && (std::ispunct(character) != 0 || std::isspace(character) != 0);
  constexpr UProperty kDelimiting[] = {UCHAR_WHITE_SPACE, UCHAR_PATTERN_SYNTAX, UCHAR_TERMINAL_PUNCTUATION,
                                       UCHAR_DASH,        UCHAR_HYPHEN,         UCHAR_QUOTATION_MARK};
  return knowsUnicode_ && std::any_of(std::begin(kDelimiting), std::end(kDelimiting), [&](UProperty property) {
           return u_hasBinaryProperty(character, property) != 0;
         });
}

std::string_view Tokenizer::nextWord(std::string_view& text) const {
  std::string_view word = text.substr(0, 0);
  while (!text.empty()) {
    // mongod reads no further than a NUL.
    if (text.front() == '\0') {
      text = {};
    } else if (!isDelimiter(takeCharacter(text))) {
      word = {word.data(), text.data()};
    } else if (word.empty()) {
      word = text.substr(0, 0);
    } else {
      break;
    }
  }
  return word;
}

std::string Tokenizer::folded(std::string_view text) const {
  const bool isTurkish = knowsUnicode_ && language_->code == "tr";
  std::string lower;
  if (!isTurkish && (!knowsUnicode_ || isAscii(text))) {
    lower = text;
    for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
    return lower;
  }
  icu::UnicodeString wide;
  while (!text.empty())
    wide.append(u_foldCase(takeCharacter(text), isTurkish ? U_FOLD_CASE_EXCLUDE_SPECIAL_I : U_FOLD_CASE_DEFAULT));
  return wide.toUTF8String(lower);
}

void Tokenizer::dropDiacritics(std::string& text) const {
  if (!knowsUnicode_ || sensitivity_.toDiacritics) return;
  if (isAscii(text)) {
    std::erase_if(text, [](char c) { return c == '^' || c == '`'; });
    return;
  }
  const icu::UnicodeString plain = withoutDiacritics(icu::UnicodeString::fromUTF8(text));
  text.clear();
  plain.toUTF8String(text);
}

bool Tokenizer::next(std::string_view& text, std::string& term, bool keepsStopWords) const {
  for (std::string_view word = nextWord(text); !word.empty(); word = nextWord(text)) {
    term = folded(word);
    if (!keepsStopWords && language_->isStopWord(term)) continue;
    if (sensitivity_.toCase) term = word;
    if (stemmer_) {
      const sb_symbol* stem = sb_stemmer_stem(stemmer_.get(), reinterpret_cast<const sb_symbol*>(term.data()),
                                              static_cast<int>(term.size()));
      if (stem == nullptr) throw std::bad_alloc();
      term.assign(reinterpret_cast<const char*>(stem), static_cast<size_t>(sb_stemmer_length(stemmer_.get())));
    }
    dropDiacritics(term);
    return true;
  }
  return false;
}

std::string Tokenizer::normalised(std::string_view text) const {
  std::string plain = sensitivity_.toCase ? std::string(text) : folded(text);
  dropDiacritics(plain);
  return plain;
}

}  // namespace mayfly
