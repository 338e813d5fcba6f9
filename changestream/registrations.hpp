// Message collections and their lock collections, as `registerMessagingCollection` records them. They are ordinary
// documents, {_id: "db.messages", lockCollection: "db.locks", subscribers, registeredAt}, so every member has them.
// Users can write to `config` too, so nothing in it is taken on trust.
#pragma once

#include "storage/snapshot.hpp"

namespace mayfly {

inline const Namespace kRegistrations("config", "messagingCollections");

}  // namespace mayfly
