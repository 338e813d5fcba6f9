// The options of `create`, checked as mongod checks them.
#pragma once

#include "core/arguments.hpp"
#include "core/operation.hpp"
#include "storage/schema.hpp"

namespace mayfly {

inline constexpr int64_t kLargestCap = int64_t{1} << 50;
inline constexpr int64_t kMostCappedDocuments = std::numeric_limits<int32_t>::max();

// The schema of a new collection, with a fresh UUID. Fields of `options` that `tolerated` names are passed over.
Ref<Schema> parseCollectionOptions(const Namespace& ns, DocView options, Operation& operation,
                                   FieldFilter tolerated = nullptr);

// The schema that has these options and index specifications, as another member or a snapshot file gives them.
// It refuses nothing that a command has once accepted.
Ref<const Schema> restoreSchema(const Namespace& ns, const Uuid& uuid, DocView options, ArrayView indexSpecs,
                                Operation& operation);

// A schema with a fresh UUID and only the `_id` index, whose options are those of `schema` overlaid with `changes`.
// A null among them removes that option.
Ref<Schema> withChangedOptions(const Schema& schema, const Namespace& ns, DocView changes, Operation& operation);

// Throws for a value that a clustered collection's `expireAfterSeconds` cannot have.
void checkClusteredExpiry(int64_t seconds);

// Throws InvalidNamespace for a name that users cannot create or write to.
void checkWritableNamespace(const Namespace& ns);

}  // namespace mayfly
