// Row and RowSource: how documents stream from a scan through stages to a reply.
#pragma once

#include <optional>

#include "core/value.hpp"

namespace mayfly {

// What `$meta` reads.
struct Metadata {
  std::optional<int64_t> recordId;
  std::optional<double> textScore;
  std::optional<double> randomValue;
  std::optional<double> geoNearDistance;
  // These view the row's source, and are missing unless it has them.
  Value geoNearPoint;
  Value indexKey;
  Value sortKey;
};

struct Row {
  DocView document;
  const Metadata* metadata = nullptr;
};

// Belongs to one operation at a time.
class RowSource {
 public:
  RowSource() = default;
  RowSource(const RowSource&) = delete;
  RowSource& operator=(const RowSource&) = delete;
  virtual ~RowSource() = default;

  // False when there is no row now. A tailing source may have more later, so calling again is always allowed.
  // The row's bytes last until the next call, across getMores too.
  virtual bool next(Row& row) = 0;
  // Says that the last row's document is no longer needed, so that its buffer may be freed early.
  virtual void releaseRow() {}
  // After next() has returned false: whether the rows so far are only some of the input, which a blocking stage
  // has to wait for.
  virtual bool isPaused() const { return false; }
};

}  // namespace mayfly
