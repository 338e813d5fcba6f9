// Moves work toward the head of a pipeline, where the planner can take it over. Belongs to the parsing of one pipeline.
#pragma once

#include "query/pipeline/stage.hpp"

namespace mayfly {

// Gathers into one leading $match every condition that no stage before it affects, and lets $skip and $limit pass the
// stages that only reshape rows. Of two sorts in a row it keeps the second. As on mongod, a row that is dropped earlier
// can no longer cause an error.
void reorderStages(Stages& stages, QueryContext& context);

}  // namespace mayfly
