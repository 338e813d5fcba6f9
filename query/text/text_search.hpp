// The $text operator. What it means depends on the collection's text index, so unlike other predicates it is finished
// by the planner, and belongs to one query.
#pragma once

#include <set>
#include <string>

#include "query/match/parser.hpp"
#include "query/text/tokenizer.hpp"
#include "storage/schema.hpp"

namespace mayfly {

class TextIndex;

class TextSearch final : public Predicate {
 public:
  // Of a predicate of the kind Text.
  static const TextSearch& of(const Predicate& predicate) { return static_cast<const TextSearch&>(predicate); }

  explicit TextSearch(const Clause& clause);

  // Comes before matching.
  void bind(const IndexDefinition& index, Operation& operation) const;
  // Every match has one of these in the index.
  const std::set<std::string>& indexTerms() const { return parsed_.indexTerms; }

  // Takes a score in the state's metadata as proof that the index has one of those terms for the document.
  bool matches(DocView document, MatchState& state) const override;
  void explain(Builder& out) const override;

 private:
  struct Parsed {
    std::shared_ptr<const TextIndex> index;
    std::set<std::string> indexTerms, terms, negatedTerms, phrases, negatedPhrases;
  };

  bool hasRightTerms(DocView document, bool needsTerm, Operation& operation) const;
  bool hasPhrase(DocView document, const std::string& phrase, Operation& operation) const;

  std::string_view search_;
  // Null for the index's own.
  const Language* language_ = nullptr;
  Sensitivity sensitivity_;
  mutable Parsed parsed_;
};

}  // namespace mayfly
