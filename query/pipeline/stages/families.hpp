// The families of stages, each defined at the end of its file. Constant data.
#pragma once

#include "query/pipeline/stage.hpp"

namespace mayfly {

// Past this size the stages of a long pipeline do not each keep their copy of a row.
inline constexpr size_t kLargeRowBytes = size_t{256} * 1024;

extern const StageFamily kBranchingStages;
extern const StageFamily kBucketStages;
extern const StageFamily kDensifyingStages;
extern const StageFamily kGeoStages;
extern const StageFamily kGroupingStages;
extern const StageFamily kJoiningStages;
extern const StageFamily kReshapingStages;
extern const StageFamily kSelectingStages;
extern const StageFamily kSortingStages;
extern const StageFamily kSourceStages;
extern const StageFamily kUnwindingStages;
extern const StageFamily kWindowStages;
extern const StageFamily kWritingStages;

}  // namespace mayfly
