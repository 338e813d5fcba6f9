// A change event's `updateDescription`, from the diff in the log. A pure function.
#pragma once

#include "core/builder.hpp"

namespace mayfly {

// Adds `updatedFields`, `removedFields` and `truncatedArrays`, and `disambiguatedPaths` if `expanded`.
void describeUpdate(DocView diff, bool expanded, Builder& out);

}  // namespace mayfly
