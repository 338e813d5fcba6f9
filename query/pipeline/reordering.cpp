#include "query/pipeline/reordering.hpp"

#include <algorithm>

namespace mayfly {
namespace {

using Passed = std::span<const Stage* const>;

bool isUnchanged(std::string_view path, Passed passed) {
  return std::all_of(passed.begin(), passed.end(), [&](const Stage* stage) { return stage->preserves(path); });
}

bool expressionMayPass(Value spec, Passed passed) {
  if (spec.isString()) {
    const std::string_view text = spec.asString();
    if (text.starts_with("$$")) return !text.starts_with("$$ROOT") && !text.starts_with("$$CURRENT");
    return !text.starts_with('$') || isUnchanged(text.substr(1), passed);
  }
  for (const auto& [name, value] : spec.isContainer() ? spec.asDocument() : DocView()) {
    if (name == "$rand" || name == "$meta" || name == "$getField" || name == "CURRENT") return false;
    if (!expressionMayPass(value, passed)) return false;
  }
  return true;
}

bool conditionMayPass(const Field& condition, Passed passed) {
  if (passed.empty()) return true;
  if (!condition.name.starts_with('$')) return isUnchanged(condition.name, passed);
  // The empty path stands for no field at all, which a stage such as $limit does not preserve either.
  if (condition.name == "$expr") return isUnchanged("", passed) && expressionMayPass(condition.value, passed);
  if (condition.name != "$and" && condition.name != "$or" && condition.name != "$nor") return false;
  for (const Value clause : condition.value.asArray()) {
    for (const Field& inner : clause.asDocument()) {
      if (!conditionMayPass(inner, passed)) return false;
    }
  }
  return true;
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

}  // namespace

void reorderStages(Stages& stages, QueryContext& context) {
  gatherFilters(stages, context);
  advanceCounts(stages);
}

}  // namespace mayfly
