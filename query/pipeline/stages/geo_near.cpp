// $geoNear.
#include "query/pipeline/stages/families.hpp"

namespace mayfly {
namespace {

constexpr StageDefinition kRows[] = {{"$geoNear", Placement::Aggregate}};

}  // namespace

const StageFamily kGeoStages = kRows;

}  // namespace mayfly
