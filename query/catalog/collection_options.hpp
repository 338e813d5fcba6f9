// The options of `create`, checked as mongod checks them.
#pragma once

#include "core/arguments.hpp"
#include "core/operation.hpp"
#include "storage/schema.hpp"

namespace mayfly {

// The schema of a new collection, with a fresh UUID. Fields of `options` that `tolerated` names are passed over.
Ref<Schema> parseCollectionOptions(const Namespace& ns, DocView options, Operation& operation,
                                   FieldFilter tolerated = nullptr);

// Throws InvalidNamespace for a name that users cannot create or write to.
void checkWritableNamespace(const Namespace& ns);

}  // namespace mayfly
