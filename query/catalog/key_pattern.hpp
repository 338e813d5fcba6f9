// The `key` of an index specification, checked as mongod checks it. Pure functions.
#pragma once

#include "storage/schema.hpp"

namespace mayfly {

// Throws for a key that mongod refuses.
IndexKind kindOfKey(DocView key);

// Of a key that has passed, with a text index's fields replaced by `_fts` and `_ftsx`. They view it.
std::vector<IndexField> fieldsOfKey(DocView key);

}  // namespace mayfly
