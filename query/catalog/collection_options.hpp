// The options of `create`, checked as mongod checks them.
#pragma once

#include "core/arguments.hpp"
#include "core/operation.hpp"
#include "storage/schema.hpp"

namespace mayfly {

// The schema of a new collection, with a fresh UUID. Fields of `options` that `tolerated` names are passed over.
Ref<Schema> parseCollectionOptions(const Namespace& ns, DocView options, Operation& operation,
                                   FieldFilter tolerated = nullptr);

// The schema that has these options and index specifications, as another member or a snapshot file gives them.
// It refuses nothing that a command has once accepted.
Ref<const Schema> restoreSchema(const Namespace& ns, const Uuid& uuid, DocView options, ArrayView indexSpecs,
                                Operation& operation);

// Throws InvalidNamespace for a name that users cannot create or write to.
void checkWritableNamespace(const Namespace& ns);

}  // namespace mayfly
