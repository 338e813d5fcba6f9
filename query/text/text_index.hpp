// A text index: which strings it reads, and its keys, which are a term and its score between any ordinary fields.
// Immutable and usable on any thread.
#pragma once

#include <map>

#include "query/text/language.hpp"
#include "storage/index_keys.hpp"

namespace mayfly {

class TextIndex final : public KeySource {
 public:
  // The fields that replace those of `spec` when it is stored: the key, the weights and the defaults.
  static Document completeSpec(DocView spec);
  // Of an index of the kind Text.
  static const TextIndex& of(const IndexDefinition& index) { return static_cast<const TextIndex&>(*index.keySource); }

  // From a complete specification.
  explicit TextIndex(DocView spec);

  const Language& language() const { return *language_; }
  int version() const { return version_; }
  // Which field of the index holds the term. The score follows it.
  size_t termField() const { return termField_; }
  // The top-level fields that it reads text from. Empty if it reads them all.
  std::vector<std::string_view> inputs() const;

  using StringVisitor = std::function<void(std::string_view text, const Language& language, double weight)>;
  void forEachString(DocView document, const StringVisitor& visit) const;
  void forEachKey(const IndexDefinition& index, DocView document, MultikeyPaths& arrays,
                  const KeyVisitor& visit) const override;

 private:
  void walkObject(DocView object, std::string& path, const Language& outer, const StringVisitor& visit) const;
  void walkValue(Value value, std::string& path, const Language& language, const StringVisitor& visit) const;

  std::map<std::string, double, std::less<>> weights_;
  bool readsEverything_;
  const Language* language_;
  std::string languageField_;
  int version_;
  size_t termField_ = 0;
};

}  // namespace mayfly
