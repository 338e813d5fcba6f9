// Checks of an index against the records that it was made from. They belong to the operation that they tick.
#pragma once

#include <vector>

#include "storage/collection.hpp"

namespace mayfly {

struct IndexFaults {
  // Keys that a record has and the index lacks, and the other way round.
  size_t missing = 0;
  size_t extra = 0;
  // Records with an array that the index has not noted.
  size_t unnotedArrays = 0;
  // Keys of a unique index that several records have.
  size_t duplicated = 0;

  bool any() const { return missing + extra + unnotedArrays + duplicated > 0; }
};

IndexFaults checkIndex(const IndexDefinition& definition, const Index& index, const Records& records,
                       Operation& operation);

// For each key that several records have, those records.
std::vector<std::vector<RecordId>> recordsSharingKeys(const Index& index, Operation& operation);

}  // namespace mayfly
