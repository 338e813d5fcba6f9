// Temporary collections, which a command fills and then renames. A member that steps down meanwhile cannot drop its
// own, so each is named after its UUID and the term that made it, and the next primary drops those of earlier terms.
#pragma once

#include "core/operation.hpp"
#include "storage/workspace.hpp"

namespace mayfly {

// The schema of a new temporary collection that is like `model`, and in its database.
Ref<Schema> temporaryLike(const Schema& model, std::string_view purpose, const Snapshot& latest);
bool isTemporary(const Schema& schema);
// Runs `finish`, which is to fill and rename the collection. If that throws, the collection is dropped first.
void dropUnlessFinished(Workspace& workspace, Operation& operation, const Namespace& temporary,
                        const std::function<void()>& finish);

// For the primary.
void dropAbandonedTemporaries(Workspace& workspace, Operation& operation);

}  // namespace mayfly
