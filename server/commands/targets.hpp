// Checks on the collection that a command names. Pure functions.
#pragma once

#include <optional>

#include "core/error.hpp"
#include "query/views/views.hpp"

namespace mayfly {

// For the option `collectionUUID`. Throws CollectionUUIDMismatch, which says what collection has that UUID.
inline void checkCollectionUuid(const Snapshot& snapshot, const Namespace& ns, const std::optional<Uuid>& expected) {
  if (!expected) return;
  Value actual = Value::null();
  for (const Collection* collection : snapshot.collectionsOf(ns.database())) {
    if (collection->schema().uuid == *expected) actual = collection->schema().ns.collection();
  }
  if (actual.isIdenticalTo(ns.collection())) return;
  throw Error(ErrorCode::CollectionUUIDMismatch, "Collection UUID does not match that specified",
              Document::of({{"db", ns.database()},
                            {"collectionUUID", *expected},
                            {"expectedCollection", ns.collection()},
                            {"actualCollection", actual}}));
}

}  // namespace mayfly
