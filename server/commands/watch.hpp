// An aggregation that begins with $changeStream.
#pragma once

#include "server/commands/pipeline_results.hpp"

namespace mayfly {

struct CommandCall;

// Views of memory that the cursor keeps.
struct WatchRequest {
  // With an empty collection for `aggregate: 1`.
  Namespace ns;
  Value spec;
  ArrayView laterStages;
  std::optional<DocView> collation;
  DocView let;
};

std::unique_ptr<PipelineResults> watch(CommandCall& call, const WatchRequest& request, Cursor& cursor);

}  // namespace mayfly
