// A collation, on ICU. The "simple" collation, which compares bytes, is a null pointer everywhere.
// Immutable and usable on any thread.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "core/document.hpp"

struct UCollator;

namespace mayfly {

class Collator {
 public:
  // Null for an empty `spec` and for locale "simple". Throws mongod's error for a bad one.
  static std::shared_ptr<const Collator> parse(DocView spec);

  // Takes over `icu`.
  Collator(UCollator* icu, Document spec) : icu_(icu), spec_(std::move(spec)) {}
  Collator(const Collator&) = delete;
  Collator& operator=(const Collator&) = delete;
  ~Collator();

  int compare(std::string_view a, std::string_view b) const;
  // Bytes that order with memcmp as the text does with compare().
  std::string sortKey(std::string_view text) const;
  // With every option spelled out, as `listIndexes` shows it.
  DocView spec() const { return spec_.view(); }

 private:
  UCollator* icu_;
  Document spec_;
};

using CollatorPtr = std::shared_ptr<const Collator>;

bool sameCollation(const Collator* a, const Collator* b);

}  // namespace mayfly
