// Message collections and their lock collections, as `registerMessagingCollection` records them. They are ordinary
// documents, {_id: "db.messages", lockCollection: "db.locks", subscribers, registeredAt}, so every member has them.
// Pure functions.
#pragma once

#include "storage/snapshot.hpp"

namespace mayfly {

inline const Namespace kRegistrations("config", "messagingCollections");

// The document with that `_id`. Null if there is none, or no such collection.
Document findDocument(const Snapshot& snapshot, const Namespace& ns, Value id);

// Empty if the field is not a string. Users can write to `config` too, so nothing in it is taken on trust.
inline std::string_view textOf(Value field) { return field.isString() ? field.asString() : ""; }

}  // namespace mayfly
