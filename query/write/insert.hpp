// Inserts, committed in bounded batches.
#pragma once

#include <span>

#include "query/write/write_target.hpp"

namespace mayfly {

struct InsertOutcome {
  size_t inserted = 0;
  // Why the next one was not.
  std::optional<Error> error;
};

// Inserts in order, up to the first failure. For a retryable write, the documents are statements `firstStatement` on.
InsertOutcome insertDocuments(const WriteTarget& target, std::span<const DocView> documents,
                              std::optional<int32_t> firstStatement);

}  // namespace mayfly
