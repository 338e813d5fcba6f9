#include "query/pipeline/reordering.hpp"

#include <algorithm>

#include "query/pipeline/dependencies.hpp"

namespace mayfly {
namespace {

using Passed = std::span<const Stage* const>;

bool isUnchanged(std::string_view path, Passed passed) {
  return std::all_of(passed.begin(), passed.end(), [&](const Stage* stage) { return stage->preserves(path); });
}

bool conditionMayPass(const Field& condition, Passed passed) {
  if (passed.empty()) return true;
  if (mentionsOperator(condition.value, "$rand") || mentionsOperator(condition.value, "$meta")) return false;
  bool readsUnchanged = true;
  const auto check = [&](std::string_view path) { readsUnchanged = readsUnchanged && isUnchanged(path, passed); };
  return visitConditionPaths(condition, check) && readsUnchanged;
}

bool isMatch(const std::unique_ptr<Stage>& stage) { return stage->spec().name == "$match"; }

void gatherFilters(Stages& stages, QueryContext& context) {
  if (stages.size() < 2 || std::none_of(stages.begin() + 1, stages.end(), isMatch)) return;
  Builder gathered;
  std::vector<const Stage*> passed;
  // For each $match that gives something up, what stays.
  std::vector<std::pair<size_t, Document>> remainders;
  for (size_t at = 0; at < stages.size() && (isMatch(stages[at]) || stages[at]->preserves("")); ++at) {
    if (!isMatch(stages[at])) {
      passed.push_back(stages[at].get());
      continue;
    }
    Builder moved;
    Builder kept;
    for (const Field& condition : stages[at]->spec().value.asDocument()) {
      context.operation->tick(static_cast<int64_t>(passed.size()));
      (conditionMayPass(condition, passed) ? moved : kept).add({condition});
    }
    if (!moved.finish().empty()) gathered.push(moved.finish());
    if (!moved.finish().empty() || kept.finish().empty()) remainders.emplace_back(at, kept.finish());
  }
  if (remainders.empty() || remainders.back().first == 0) return;

  Stages reordered;
  const ArrayView filters = gathered.finishArray();
  if (filters.count() == 1) appendStage("$match", filters.at(0), context, reordered);
  if (filters.count() > 1) appendStage("$match", Document::of({{"$and", filters}}).view(), context, reordered);
  auto remainder = remainders.begin();
  for (size_t at = 0; at < stages.size(); ++at) {
    if (remainder == remainders.end() || remainder->first != at) {
      reordered.push_back(std::move(stages[at]));
    } else if (const DocView kept = (remainder++)->second.view(); !kept.empty()) {
      appendStage("$match", kept, context, reordered);
    }
  }
  stages = std::move(reordered);
}

bool onlyReshapes(const Stage& stage) {
  const StageDefinition* row = findStage(stage.spec().name);
  return row != nullptr && row->placement == Placement::Reshaping;
}

void advanceCounts(Stages& stages) {
  for (size_t next = 1; next < stages.size(); ++next) {
    const std::string_view name = stages[next]->spec().name;
    if (name != "$skip" && name != "$limit") continue;
    for (size_t at = next; at > 0 && onlyReshapes(*stages[at - 1]); --at) std::swap(stages[at - 1], stages[at]);
  }
}

// A $skip of nothing, and then a $sort that the next stage undoes.
void dropIdleStages(Stages& stages) {
  std::erase_if(stages,
                [](const auto& stage) { return stage->spec().name == "$skip" && !stage->spec().value.isTruthy(); });
  const auto bothSort = [](const auto& a, const auto& b) {
    return a->spec().name == "$sort" && b->spec().name == "$sort";
  };
  stages.erase(stages.begin(), std::unique(stages.rbegin(), stages.rend(), bothSort).base());
}

}  // namespace

void reorderStages(Stages& stages, QueryContext& context) {
  gatherFilters(stages, context);
  dropIdleStages(stages);
  advanceCounts(stages);
}

}  // namespace mayfly
