#include "query/pipeline/stage.hpp"

#include "core/text.hpp"
#include "query/pipeline/stages/families.hpp"

namespace mayfly {
namespace {

constexpr StageDefinition kUnsupportedRows[] = {
    {"$bucket", Placement::Aggregate},
    {"$bucketAuto", Placement::Aggregate},
    {"$changeStreamSplitLargeEvent", Placement::Filtering},
    {"$collStats", Placement::Aggregate},
    {"$currentOp", Placement::Source},
    {"$densify", Placement::Aggregate},
    {"$facet", Placement::Aggregate},
    {"$fill", Placement::Aggregate},
    {"$graphLookup", Placement::Aggregate},
    {"$indexStats", Placement::Aggregate},
    {"$listCatalog", Placement::Aggregate},
    {"$listClusterCatalog", Placement::Source},
    {"$listLocalSessions", Placement::Source},
    {"$listSampledQueries", Placement::Source},
    {"$listSearchIndexes", Placement::Aggregate},
    {"$listSessions", Placement::Aggregate},
    {"$lookup", Placement::Aggregate},
    {"$merge", Placement::Aggregate},
    {"$out", Placement::Aggregate},
    {"$planCacheStats", Placement::Aggregate},
    {"$querySettings", Placement::Source},
    {"$queryStats", Placement::Source},
    {"$redact", Placement::Filtering},
    {"$sample", Placement::Aggregate},
    {"$search", Placement::Aggregate},
    {"$searchMeta", Placement::Aggregate},
    {"$setWindowFields", Placement::Aggregate},
    {"$shardedDataDistribution", Placement::Source},
    {"$unionWith", Placement::Aggregate},
    {"$vectorSearch", Placement::Aggregate},
};
constexpr StageFamily kUnsupported = kUnsupportedRows;

constexpr const StageFamily* kFamilies[] = {&kSelectingStages, &kReshapingStages, &kGroupingStages, &kSortingStages,
                                            &kUnwindingStages, &kSourceStages,    &kGeoStages,      &kUnsupported};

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
