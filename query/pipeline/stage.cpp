#include "query/pipeline/stage.hpp"

#include "core/text.hpp"
#include "query/pipeline/stages/families.hpp"

namespace mayfly {
namespace {

constexpr StageDefinition kUnsupportedRows[] = {
    {"$changeStreamSplitLargeEvent", Placement::Filtering},
    {"$listSampledQueries", Placement::Source},
    {"$listSearchIndexes", Placement::First},
    {"$planCacheStats", Placement::First},
    {"$querySettings", Placement::Source},
    {"$queryStats", Placement::Source},
    {"$rankFusion", Placement::First},
    {"$search", Placement::First},
    {"$searchBeta", Placement::First},
    {"$searchMeta", Placement::First},
    {"$shardedDataDistribution", Placement::Source},
    {"$vectorSearch", Placement::First},
};
constexpr StageFamily kUnsupported = kUnsupportedRows;

constexpr const StageFamily* kFamilies[] = {&kSelectingStages, &kReshapingStages,  &kGroupingStages,  &kSortingStages,
                                            &kUnwindingStages, &kJoiningStages,    &kBranchingStages, &kBucketStages,
                                            &kWindowStages,    &kDensifyingStages, &kWritingStages,   &kSourceStages,
                                            &kGeoStages,       &kUnsupported};

}  // namespace

void Stage::failHoldingTooMuch() const {
  fail(ErrorCode::QueryExceededMemoryLimitNoDiskUseAllowed, "{} exceeded its memory limit of {} bytes", spec().name,
       context().maxBlockingBytes);
}

std::span<const StageFamily* const> stageFamilies() { return kFamilies; }

const StageDefinition* findStage(std::string_view name) {
  for (const StageFamily* family : kFamilies) {
    for (const StageDefinition& row : *family) {
      if (row.name == name) return &row;
    }
  }
  return nullptr;
}

void appendStage(std::string_view name, Value argument, QueryContext& context, Stages& out) {
  const StageDefinition& row = *findStage(name);
  row.parse({row.name, context.constants.copy(argument)}, context, out);
}

DocView objectArgument(const Field& spec, ErrorCode code) {
  if (!spec.value.isObject()) fail(code, "{} takes an object, not {}", spec.name, describe(spec.value));
  return spec.value.asDocument();
}

}  // namespace mayfly
