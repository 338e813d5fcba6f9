#include "query/pipeline/pipeline.hpp"

#include "core/text.hpp"
#include "query/pipeline/slot_engine_prefix.hpp"

namespace mayfly {
namespace {

constexpr size_t kMaxStages = 1000;

Field stageSpec(Value stage) {
  if (!stage.isObject())
    fail(ErrorCode::TypeMismatch, "each stage of a pipeline must be an object, not {}", describe(stage));
  if (stage.asDocument().count() != 1)
    fail(ErrorCode{40323}, "a stage must have exactly one field: {}", describe(stage));
  return stage.asDocument().first();
}

const StageDefinition& definitionOf(std::string_view name, PipelineUse use) {
  if (name == "$changeStream") {
    fail(use == PipelineUse::Update ? ErrorCode::InvalidOptions : ErrorCode{40602},
         "$changeStream is only valid as the first stage of an aggregation");
  }
  const StageDefinition* row = findStage(name);
  if (row == nullptr) fail(ErrorCode{40324}, "Unrecognized pipeline stage name: '{}'", name);
  if (use == PipelineUse::Update && row->placement != Placement::Reshaping) {
    fail(ErrorCode::InvalidOptions, "{} is not allowed in an update", name);
  }
  if (use == PipelineUse::ChangeStream && row->placement > Placement::Filtering) {
    fail(ErrorCode::IllegalOperation, "{} is not permitted in a $changeStream pipeline", name);
  }
  if (row->parse == nullptr) failUnsupported(fmt::format("the stage {}", name));
  return *row;
}

}  // namespace

Pipeline::Pipeline(ArrayView stages, Namespace ns, PipelineUse use, QueryContext& context) : ns_(std::move(ns)) {
  if (stages.count() > kMaxStages) fail(ErrorCode{7749501}, "a pipeline has at most {} stages", kMaxStages);
  SlotEnginePrefix slotEngine;
  for (const Value stage : stages) {
    const Field spec = stageSpec(stage);
    const StageDefinition& row = definitionOf(spec.name, use);
    const bool isFirst = stages_.empty();
    context.pipelineSource = &ns_;
    row.parse(spec, context, stages_);
    slotEngine.extend(spec, stages_.size(), context);
    if (row.placement != Placement::Source) continue;
    if (!ns_.collection().empty()) fail(ErrorCode::InvalidNamespace, "{} can only run with {{aggregate: 1}}", row.name);
    if (!isFirst) fail(ErrorCode{40602}, "{} is only valid as the first stage in a pipeline", row.name);
    hasOwnSource_ = true;
  }
  if (use == PipelineUse::Aggregate && ns_.collection().empty() && !hasOwnSource_) {
    fail(ErrorCode::InvalidNamespace,
         "{{aggregate: 1}} needs a first stage that makes documents, or else a collection");
  }
  slotEngine.translateErrors(stages_, context);
  std::optional<int64_t> wanted;
  for (size_t at = stages_.size(); at-- > 0;) wanted = stages_[at]->limitOutput(wanted);
  if (hasOwnSource_) chain(*stages_.front(), 1);
}

Pipeline::~Pipeline() = default;

QueryRequest Pipeline::takeLeadingQuery() {
  QueryRequest request{.ns = ns_};
  while (handedOver_ < stages_.size() && stages_[handedOver_]->handOver(request)) ++handedOver_;
  return request;
}

void Pipeline::readFrom(RowSource& source) { chain(source, handedOver_); }

void Pipeline::chain(RowSource& first, size_t nextStage) {
  last_ = &first;
  for (; nextStage < stages_.size(); ++nextStage) {
    stages_[nextStage]->readFrom(*last_);
    last_ = stages_[nextStage].get();
  }
}

bool Pipeline::next(Row& row) { return last_->next(row); }

bool Pipeline::isExhausted() const {
  // A stage that holds rows may go on after its input has ended.
  for (size_t at = stages_.size(); at-- > handedOver_;) {
    if (stages_[at]->isExhausted()) return true;
    if (stages_[at]->holdsRows()) return false;
  }
  return false;
}

void Pipeline::explain(Builder& out) const {
  for (size_t at = handedOver_; at < stages_.size(); ++at) {
    if (!stages_[at]->spec().name.empty()) out.pushObject({stages_[at]->spec()});
  }
}

}  // namespace mayfly
