// TTL indexes: deletes what has expired, through the ordinary write path. It keeps no state of its own, so it
// cannot fall out of step with the catalog.
#pragma once

#include "core/operation.hpp"

namespace mayfly {

class Engine;

// Deletes at most a bounded number from each index, and returns how many in all.
int64_t deleteExpired(Engine& engine, Date now, Operation& operation);

}  // namespace mayfly
