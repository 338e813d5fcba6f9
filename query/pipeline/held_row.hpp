// HeldRow: a row with its own copy of everything that it views, for the stages that outlast their input. A plain value.
#pragma once

#include "core/document.hpp"
#include "query/row.hpp"

namespace mayfly {

class HeldRow {
 public:
  HeldRow() = default;
  explicit HeldRow(Row row) : document_(row.document) {
    if (row.metadata != nullptr) keep(*row.metadata);
  }
  HeldRow(DocView document, const Metadata& metadata) : document_(document) { keep(metadata); }

  // Lasts until this changes or moves.
  Row row() const { return {document_.view(), &metadata_}; }
  size_t footprint() const { return sizeof(HeldRow) + document_.size() + viewed_.size(); }

 private:
  void keep(const Metadata& metadata) {
    metadata_ = metadata;
    if (metadata.geoNearPoint.isMissing() && metadata.indexKey.isMissing() && metadata.sortKey.isMissing()) return;
    viewed_ = Document::of({{"p", metadata.geoNearPoint}, {"i", metadata.indexKey}, {"s", metadata.sortKey}});
    metadata_.geoNearPoint = viewed_["p"];
    metadata_.indexKey = viewed_["i"];
    metadata_.sortKey = viewed_["s"];
  }

  Document document_;
  Document viewed_;
  Metadata metadata_;
};

}  // namespace mayfly
