// The diff between two whole documents, which mongod logs for a pipeline update. A pure function.
#pragma once

#include "core/document.hpp"
#include "core/operation.hpp"

namespace mayfly {

// Null if `after` itself would be no longer, and is logged as a replacement.
Document diffDocuments(DocView before, DocView after, Operation& operation);

}  // namespace mayfly
