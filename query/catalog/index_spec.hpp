// Index specifications, checked as mongod checks them.
#pragma once

#include "core/operation.hpp"
#include "storage/schema.hpp"

namespace mayfly {

// The index takes the collection's collation unless it names its own.
Ref<const IndexDefinition> parseIndexSpec(DocView spec, const CollatorPtr& collectionCollator, Operation& operation,
                                          bool ignoreUnknownOptions = false);

Ref<const IndexDefinition> makeIdIndex(const CollatorPtr& collectionCollator, Operation& operation);

// By its name or its key pattern. Throws if several have that pattern.
std::optional<size_t> findIndex(const Schema& schema, Value identity);

// Whether `schema` has this very index. Throws if it has one that conflicts with it by name or by key.
bool hasIndex(const Schema& schema, const IndexDefinition& index);

}  // namespace mayfly
