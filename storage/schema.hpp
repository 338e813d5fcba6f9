// What the catalog says about a collection and its indexes. Immutable once published, and usable on any thread.
// Every catalog change makes a new Schema, so one pointer comparison tells whether a prepared write is still valid.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/collator.hpp"
#include "core/document.hpp"
#include "core/namespace.hpp"

namespace mayfly {

class Operation;

// The part of the query language that storage needs, for partial indexes and validators. `query` implements it.
class DocumentFilter {
 public:
  DocumentFilter() = default;
  DocumentFilter(const DocumentFilter&) = delete;
  DocumentFilter& operator=(const DocumentFilter&) = delete;
  virtual ~DocumentFilter() = default;

  // Never suspends, so it may run under the writer lock.
  virtual bool accepts(DocView document) const = 0;
};

struct IndexField {
  std::string_view path;  // in the index's spec
  bool descending = false;
};

struct IndexDefinition : RefCounted {
  Document spec;  // as listIndexes shows it
  std::string_view name;
  DocView keyPattern;
  std::vector<IndexField> fields;
  bool unique = false;
  bool sparse = false;
  bool hidden = false;
  std::optional<int64_t> expireAfterSeconds;
  CollatorPtr collator;
  std::shared_ptr<const DocumentFilter> partialFilter;
};

struct CappedLimits {
  int64_t bytes = 0;
  int64_t documents = 0;  // 0 for no limit
};

struct Schema : RefCounted {
  Namespace ns;
  Uuid uuid;
  Document options;  // as listCollections shows them
  CollatorPtr collator;
  std::optional<CappedLimits> capped;
  // Null where no write can be refused by it.
  std::shared_ptr<const DocumentFilter> validator;
  bool validatesOnlyValidDocuments = false;
  bool exposesImages = false;  // changeStreamPreAndPostImages
  // The first is the `_id` index.
  std::vector<Ref<const IndexDefinition>> indexes;

  std::optional<size_t> findIndex(std::string_view name) const {
    for (size_t at = 0; at < indexes.size(); ++at) {
      if (indexes[at]->name == name) return at;
    }
    return std::nullopt;
  }
};

}  // namespace mayfly
