// The hash that mongod's hashed indexes store. Users can see it, so it is the same to the bit. A pure function.
#pragma once

#include "core/value.hpp"

namespace mayfly {

// Numbers hash by their whole part.
int64_t hashedKey(Value value);

}  // namespace mayfly
