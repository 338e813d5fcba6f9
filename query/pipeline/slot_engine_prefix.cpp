#include "query/pipeline/slot_engine_prefix.hpp"

#include "query/expression/parser.hpp"
#include "query/expression/slot_engine.hpp"
#include "query/pipeline/dependencies.hpp"
#include "query/plan/conjunction.hpp"
#include "query/plan/covering.hpp"

namespace mayfly {
namespace {

class ErrorTranslation final : public Stage {
 public:
  explicit ErrorTranslation(QueryContext& context) : Stage({}, context) {}

  bool next(Row& row) override {
    try {
      return input().next(row);
    } catch (const OperatorError& error) {
      throw Error(slotEngineCode(error.operatorName(), error.code()), error.message());
    }
  }
  std::optional<int64_t> limitOutput(std::optional<int64_t> wanted) override { return wanted; }
};

// mongod has a shortcut for these that passes by the slot engine.
bool isLookupById(DocView filter) {
  return filter.count() == 1 && filter.first().name == "_id" && !isOperatorObject(filter.first().value);
}

bool isGroup(const Field& spec) {
  return spec.name == "$group" || spec.name == "$count" || spec.name == "$sortByCount" || spec.name == "$bucket";
}

// Of a filter or a sort.
bool needsClassicEngine(Value spec) {
  for (const auto& [name, value] : containerOrEmpty(spec)) {
    if (name == "$expr") continue;
    const bool isLacking =
        name == "$jsonSchema" || name == "$within" || name.starts_with("$geo") || name.starts_with("$bits");
    if (isLacking || (spec.isObject() && hasPositionalPart(name)) || needsClassicEngine(value)) return true;
  }
  return false;
}

}  // namespace

bool SlotEnginePrefix::canBePartOfQuery(const Field& spec) {
  if (spec.name == "$skip" || spec.name == "$limit") {
    hasCountedRows_ = hasCountedRows_ || spec.value.isTruthy();
    return true;
  }
  if (spec.name == "$project") {
    const DocView fields = spec.value.asDocument();
    return !std::exchange(hasProjected_, true) && !isExclusion(fields) && (!hasSorted_ || pathsKeptBy(fields));
  }
  if (spec.name == "$match")
    return !hasCountedRows_ && !isLookupById(spec.value.asDocument()) && !needsClassicEngine(spec.value);
  hasSorted_ = true;
  return spec.name == "$sort" && !hasCountedRows_ && !hasProjected_ && !needsClassicEngine(spec.value);
}

void SlotEnginePrefix::prepare(const Field& spec, QueryContext& context) const {
  const bool accumulatesOtherwise =
      spec.name == "$facet" || spec.name == "$bucketAuto" || spec.name == "$setWindowFields";
  if (!isOpen_ || accumulatesOtherwise) context.fitsSlotEngine = false;
}

void SlotEnginePrefix::extend(const Field& spec, size_t stageCount, const QueryContext& context) {
  isOpen_ = isOpen_ && context.fitsSlotEngine && (isGroup(spec) || (length_ == 0 && canBePartOfQuery(spec)));
  if (isOpen_ && isGroup(spec)) length_ = stageCount;
}

void SlotEnginePrefix::translateErrors(Stages& stages, QueryContext& context) const {
  if (length_ == 0) return;
  stages.insert(stages.begin() + static_cast<ptrdiff_t>(length_), std::make_unique<ErrorTranslation>(context));
}

}  // namespace mayfly
