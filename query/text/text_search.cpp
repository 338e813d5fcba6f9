#include "query/text/text_search.hpp"

#include <cctype>
#include <cstring>

#include "core/arguments.hpp"
#include "core/builder.hpp"
#include "query/text/text_index.hpp"

namespace mayfly {
namespace {

// A search, split at quotes and minus signs.
struct SearchParts {
  explicit SearchParts(std::string_view search) {
    bool negates = false;
    std::optional<size_t> phraseStart;
    for (size_t at = 0; at < search.size(); ++at) {
      const char c = search[at];
      const bool startsWord = at == 0 || isSpace(search[at - 1]);
      if (c == '"' && phraseStart) {
        (negates ? negatedPhrases : phrases).push_back(search.substr(*phraseStart, at - *phraseStart));
        phraseStart.reset();
      } else if (c == '"') {
        phraseStart = at + 1;
      } else if (!phraseStart) {
        negates = !isSpace(c) && (negates || (c == '-' && startsWord));
      }
      words += negates ? ' ' : c;
      negatedWords += negates && !phraseStart ? c : ' ';
    }
  }
  static bool isSpace(char c) { return std::isspace(static_cast<unsigned char>(c)) != 0; }

  std::string words, negatedWords;
  std::vector<std::string_view> phrases, negatedPhrases;
};

std::set<std::string> termsOf(std::string_view text, const Tokenizer& tokenizer, Operation& operation) {
  std::set<std::string> terms;
  for (std::string term; tokenizer.next(text, term); operation.tick()) terms.insert(term);
  return terms;
}

}  // namespace

TextSearch::TextSearch(const Clause& clause) : Predicate(PredicateKind::Text, {}, clause.operand) {
  if (!clause.operand.isObject()) fail(ErrorCode::BadValue, "$text expects an object");
  const DocView spec = clause.operand.asDocument();
  if (!spec.has("$search")) fail(ErrorCode::NoSuchKey, "$text needs the field $search");
  size_t known = 0;
  const auto read = [&](std::string_view name, auto& target) {
    if (!spec.has(name)) return;
    readArgument({"$text", name}, spec[name], target);
    ++known;
  };
  std::string_view language;
  read("$search", search_);
  read("$language", language);
  read("$caseSensitive", sensitivity_.toCase);
  read("$diacriticSensitive", sensitivity_.toDiacritics);
  if (known != spec.count()) fail(ErrorCode::BadValue, "extra fields in $text");
  if (!language.empty()) language_ = Language::find(language);
  if (!language.empty() && language_ == nullptr) fail(ErrorCode::BadValue, "unsupported language: \"{}\"", language);
  clause.scope.context.hasTextScore = true;
}

void TextSearch::bind(const IndexDefinition& index, Operation& operation) const {
  parsed_ = {std::static_pointer_cast<const TextIndex>(index.keySource)};
  const Language& language = language_ != nullptr ? *language_ : parsed_.index->language();
  const Tokenizer tokenizer(language, parsed_.index->version(), sensitivity_);
  operation.tickBytes(search_.size());
  const SearchParts parts(search_);
  parsed_.indexTerms = termsOf(parts.words, Tokenizer(language, parsed_.index->version()), operation);
  parsed_.terms = termsOf(parts.words, tokenizer, operation);
  parsed_.negatedTerms = termsOf(parts.negatedWords, tokenizer, operation);
  parsed_.phrases = {parts.phrases.begin(), parts.phrases.end()};
  parsed_.negatedPhrases = {parts.negatedPhrases.begin(), parts.negatedPhrases.end()};
}

bool TextSearch::hasRightTerms(DocView document, bool needsTerm, Operation& operation) const {
  bool isExcluded = false;
  parsed_.index->forEachString(document, [&](std::string_view text, const Language& language, double /*weight*/) {
    const Tokenizer tokenizer(language, parsed_.index->version(), sensitivity_);
    // A stop word of the document's language may be none in the search's.
    for (std::string term; !isExcluded && tokenizer.next(text, term, true); operation.tick()) {
      needsTerm = needsTerm && !parsed_.terms.contains(term);
      isExcluded = parsed_.negatedTerms.contains(term);
    }
  });
  return !needsTerm && !isExcluded;
}

bool TextSearch::hasPhrase(DocView document, const std::string& phrase, Operation& operation) const {
  bool found = false;
  parsed_.index->forEachString(document, [&](std::string_view text, const Language& language, double /*weight*/) {
    if (found) return;
    operation.tickBytes(text.size() + phrase.size());
    const Tokenizer tokenizer(language, parsed_.index->version(), sensitivity_);
    const std::string within = tokenizer.normalised(text);
    const std::string wanted = tokenizer.normalised(phrase);
    found = memmem(within.data(), within.size(), wanted.data(), wanted.size()) != nullptr;
  });
  return found;
}

bool TextSearch::matches(DocView document, MatchState& state) const {
  if (!parsed_.index) fail(ErrorCode::BadValue, "$text is not allowed in this context");
  Operation& operation = *state.query.operation;
  const bool cameFromIndex = state.metadata != nullptr && state.metadata->textScore;
  const bool needsTerm = !cameFromIndex || sensitivity_.toCase || sensitivity_.toDiacritics;
  if ((needsTerm || !parsed_.negatedTerms.empty()) && !hasRightTerms(document, needsTerm, operation)) return false;
  const auto occurs = [&](const std::string& phrase) { return hasPhrase(document, phrase, operation); };
  return std::all_of(parsed_.phrases.begin(), parsed_.phrases.end(), occurs) &&
         std::none_of(parsed_.negatedPhrases.begin(), parsed_.negatedPhrases.end(), occurs);
}

void TextSearch::explain(Builder& out) const {
  const Language* language = language_ == nullptr && parsed_.index ? &parsed_.index->language() : language_;
  out.addObject("$text", {{"$search", search_},
                          {"$language", language != nullptr ? language->name : ""},
                          {"$caseSensitive", sensitivity_.toCase},
                          {"$diacriticSensitive", sensitivity_.toDiacritics}});
}

}  // namespace mayfly
