// What the result of an update must be like to be stored. Each check throws mongod's error. Pure functions.
#pragma once

#include <string_view>

#include "core/document.hpp"

namespace mayfly {

void checkStoredSize(size_t bytes, bool inserting);
// For a value at the end of a path of `depth` parts; 0 for a whole document.
void checkStoredDepth(Value value, int depth);
// No name may begin with `$`, except those of a well-formed DBRef.
void checkStoredNames(DocView object);
// For a top-level field that an operator writes.
void checkStoredName(std::string_view name);
void checkStoredId(Value id);

// `document` with `id` as its first field in place of any `_id` it has. A missing `id` is left out.
Document withIdFirst(Value id, DocView document, bool inserting);

}  // namespace mayfly
