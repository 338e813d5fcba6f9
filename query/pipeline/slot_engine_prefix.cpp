#include "query/pipeline/slot_engine_prefix.hpp"

#include "query/expression/parser.hpp"
#include "query/expression/slot_engine.hpp"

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

bool isExclusion(DocView projection) {
  for (const auto& [name, value] : projection) {
    if (name != "_id") return !value.isNullish() && !value.isTruthy();
  }
  return !projection["_id"].isTruthy();
}

}  // namespace

bool SlotEnginePrefix::canBePartOfQuery(const Field& spec) {
  if (spec.name == "$skip" || spec.name == "$limit") return hasCountedRows_ = true;
  if (spec.name == "$project") return !isExclusion(spec.value.asDocument());
  if (spec.name == "$match") return !hasCountedRows_ && !isLookupById(spec.value.asDocument());
  return spec.name == "$sort" && !hasCountedRows_;
}

void SlotEnginePrefix::prepare(const Field& spec, QueryContext& context) const {
  if (!isOpen_ || spec.name == "$facet" || spec.name == "$bucketAuto") context.fitsSlotEngine = false;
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
