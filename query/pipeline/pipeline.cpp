#include "query/pipeline/pipeline.hpp"

#include <algorithm>
#include <unordered_set>

#include "core/text.hpp"
#include "query/expression/results.hpp"
#include "query/pipeline/dependencies.hpp"
#include "query/pipeline/host.hpp"
#include "query/pipeline/read_ahead.hpp"
#include "query/pipeline/reordering.hpp"
#include "query/pipeline/slot_engine_prefix.hpp"
#include "query/plan/covering.hpp"
#include "query/plan/plan.hpp"
#include "query/plan/planner.hpp"

namespace mayfly {
namespace {

constexpr size_t kMaxStages = 1000;
constexpr size_t kMaxNestedStages = 2000;

// Counts a pipeline's stages for as long as it is being parsed.
class Nesting {
 public:
  Nesting(PipelineHost* host, size_t stages) : host_(host), stages_(stages) {
    if (host_ == nullptr) return;
    if (host_->nestedStages + stages > kMaxNestedStages)
      fail(ErrorCode{7749501}, "a pipeline and those around it have at most {} stages", kMaxNestedStages);
    host_->nestedStages += stages;
  }
  Nesting(const Nesting&) = delete;
  Nesting& operator=(const Nesting&) = delete;
  ~Nesting() {
    if (host_ != nullptr) host_->nestedStages -= stages_;
  }

 private:
  PipelineHost* host_;
  size_t stages_;
};

Field checkedStage(Value stage) {
  if (!stage.isObject())
    fail(ErrorCode::TypeMismatch, "each stage of a pipeline must be an object, not {}", describe(stage));
  if (stage.asDocument().count() != 1)
    fail(ErrorCode{40323}, "a stage must have exactly one field: {}", describe(stage));
  return stage.asDocument().first();
}

// These parse every mention of an option, while access rules and rewrites read only the first.
void refuseRepeatedOptions(const Field& stage) {
  if (stage.name != "$lookup" && stage.name != "$graphLookup" && stage.name != "$unwind") return;
  std::unordered_set<std::string_view> names;
  for (const Field& option : objectOrEmpty(stage.value)) {
    if (!names.insert(option.name).second)
      fail(ErrorCode::IDLDuplicateField, "{} has the option {} twice", stage.name, describe(option.name));
  }
}

// For a stage that only a command's own pipeline may have.
void refuseIfNested(std::string_view name, PipelineUse use) {
  switch (use) {
    case PipelineUse::View: fail(ErrorCode::OptionNotSupportedOnView, "{} cannot be used in a view", name);
    case PipelineUse::Lookup: fail(ErrorCode{51047}, "{} is not allowed within a $lookup", name);
    case PipelineUse::Union: fail(ErrorCode{31441}, "{} is not allowed within a $unionWith", name);
    case PipelineUse::Facet: fail(ErrorCode{40600}, "{} is not allowed within a $facet", name);
    default: return;
  }
}

const StageDefinition& definitionOf(std::string_view name, PipelineUse use) {
  if (name == "$changeStream") {
    refuseIfNested(name, use);
    fail(use == PipelineUse::Update ? ErrorCode::InvalidOptions : ErrorCode{40602},
         "$changeStream is only valid as the first stage of an aggregation");
  }
  const StageDefinition* row = findStage(name);
  if (row == nullptr) fail(ErrorCode{40324}, "Unrecognized pipeline stage name: '{}'", name);
  if (use == PipelineUse::Update && row->placement != Placement::Reshaping) {
    fail(ErrorCode::InvalidOptions, "{} is not allowed in an update", name);
  }
  if (use == PipelineUse::ChangeStream && row->placement > Placement::Filtering) {
    fail(row->placement == Placement::First || row->placement == Placement::Source ? ErrorCode{40602}
                                                                                   : ErrorCode::IllegalOperation,
         "{} is not permitted in a $changeStream pipeline", name);
  }
  if (name == "$geoNear" && use == PipelineUse::Facet) refuseIfNested(name, use);
  const bool splitsEvents = name == "$changeStreamSplitLargeEvent";
  if (row->placement == Placement::Writing) refuseIfNested(name, use);
  if (use == PipelineUse::Facet && (name == "$facet" || splitsEvents || row->parse == nullptr))
    refuseIfNested(name, use);
  if (splitsEvents && use != PipelineUse::ChangeStream)
    fail(ErrorCode::IllegalOperation, "{} can only be used in a $changeStream pipeline", name);
  if (row->parse == nullptr) failUnsupported(fmt::format("the stage {}", name));
  return *row;
}

// Nothing unless the stage passes on no more than these.
std::optional<std::vector<std::string_view>> pathsReadBy(const Field& stage) {
  if (stage.name == "$count") return std::vector<std::string_view>();
  return stage.name == "$project" ? pathsKeptBy(stage.value.asDocument()) : std::nullopt;
}

bool readsNoField(DocView projection) {
  bool readsNone = !isExclusion(projection) && projection.has("_id");
  for (const auto& [name, value] : projection) {
    if (value.isBoolOrNumber() ? value.isTruthy()
                               : !visitExpressionPaths(value, [&](std::string_view) { readsNone = false; }))
      return false;
  }
  return readsNone;
}

}  // namespace

class Pipeline::Counter final : public RowSource {
 public:
  explicit Counter(RowSource& input) : input_(input) {}

  bool next(Row& row) override {
    const Instant started = Instant::now();
    const bool found = input_.next(row);
    micros_ += Instant::now().microsSince(started);
    rows_ += found ? 1 : 0;
    return found;
  }
  void describe(Builder& out) const {
    out.add({{"nReturned", rows_}, {"executionTimeMillisEstimate", micros_ / 1000}});
  }

 private:
  RowSource& input_;
  int64_t rows_ = 0;
  int64_t micros_ = 0;
};

void checkStageCount(size_t count) {
  if (count > kMaxStages) fail(ErrorCode{7749501}, "a pipeline has at most {} stages", kMaxStages);
}

std::vector<Value> stagesOf(Value pipeline) {
  if (!pipeline.isArray()) fail(ErrorCode::TypeMismatch, "a pipeline must be an array, not {}", describe(pipeline));
  std::vector<Value> stages = elementsOf(pipeline.asArray());
  checkStageCount(stages.size());
  for (const Value stage : stages) {
    if (!stage.isObject()) checkedStage(stage);
  }
  return stages;
}

Field stageField(Value stage) {
  return stage.isObject() && stage.asDocument().count() == 1 ? stage.asDocument().first() : Field();
}

bool hasTextSearch(DocView filter) {
  for (const auto& [name, value] : filter) {
    if (name == "$text") return true;
    if ((name != "$and" && name != "$or") || !value.isArray()) continue;
    for (const Value clause : value.asArray()) {
      if (clause.isObject() && hasTextSearch(clause.asDocument())) return true;
    }
  }
  return false;
}

void forEachStage(ArrayView stages, const std::function<void(const Field&)>& visit) {
  for (const Value stage : stages) {
    const Field spec = stageField(stage);
    visit(spec);
    if (!spec.value.isObject()) continue;
    for (const auto& [name, value] : spec.value.asDocument()) {
      const bool isJoined = name == "pipeline" && (spec.name == "$lookup" || spec.name == "$unionWith");
      if (value.isArray() && (isJoined || spec.name == "$facet")) forEachStage(value.asArray(), visit);
    }
  }
}

Pipeline::Pipeline(ArrayView stages, Namespace ns, PipelineUse use, QueryContext& context)
    : Pipeline(stagesOf(stages), std::move(ns), use, context) {}

Pipeline::Pipeline(std::span<const Value> stages, Namespace ns, PipelineUse use, QueryContext& context)
    : context_(context), query_{.ns = std::move(ns)}, constants_(context) {
  const Nesting nesting(context.host, stages.size());
  SlotEnginePrefix slotEngine;
  for (const Value stage : stages) {
    const Field spec = checkedStage(stage);
    slotEngine.prepare(spec, context);
    append(spec, use);
    // A facet shares the context of the pipeline around it.
    if (use != PipelineUse::Facet) constants_.set(context.constants.footprint());
    slotEngine.extend(spec, stages_.size(), context);
  }
  if (use == PipelineUse::Aggregate) checkHasInput();
  slotEngine.translateErrors(stages_, context);
  if (use != PipelineUse::Update && use != PipelineUse::ChangeStream) reorderStages(stages_, context);
  std::optional<int64_t> wanted;
  for (size_t at = stages_.size(); at-- > 0;) {
    wanted = stages_[at]->limitOutput(wanted);
    if (at > 0) stages_[at - 1]->lookAhead(stages_[at]->spec());
  }
}

Pipeline::~Pipeline() = default;

void Pipeline::append(const Field& spec, PipelineUse use) {
  const StageDefinition& row = definitionOf(spec.name, use);
  const bool isFirst = stages_.empty();
  if (writes_) fail(ErrorCode{40601}, "{} can only be the final stage in the pipeline", stages_.back()->spec().name);
  if (spec.name == "$match" && spec.value.isObject() && hasTextSearch(spec.value.asDocument())) {
    if (use == PipelineUse::Facet) fail(ErrorCode{40218}, "$text is not allowed within a $facet");
    if (!isFirst || use == PipelineUse::ChangeStream)
      fail(ErrorCode{17313}, "$match with $text is only allowed as the first pipeline stage");
  }
  refuseRepeatedOptions(spec);
  context_.pipelineSource = &query_.ns;
  row.parse(spec, context_, stages_);
  const auto sorts = [](const auto& stage) {
    return stage->spec().name == "$sort" || stage->spec().name == "$geoNear";
  };
  if (context_.wantsSortKey && use != PipelineUse::Facet && std::none_of(stages_.begin(), stages_.end(), sorts))
    fail(ErrorCode::BadValue, "cannot use sortKey $meta projection without a sort");
  writes_ = row.placement == Placement::Writing;
  if (row.placement != Placement::First && row.placement != Placement::Source) return;
  if (use == PipelineUse::Facet) refuseIfNested(row.name, use);
  if (row.placement == Placement::Source && !query_.ns.collection().empty())
    fail(ErrorCode::InvalidNamespace, "{} can only run with {{aggregate: 1}}", row.name);
  if (!isFirst && use == PipelineUse::Aggregate) checkHasInput();
  if (!isFirst) fail(ErrorCode{40602}, "{} is only valid as the first stage in a pipeline", row.name);
}

void Pipeline::checkHasInput() const {
  if (query_.ns.collection().empty() && (stages_.empty() || !stages_.front()->makesRows()))
    fail(ErrorCode::InvalidNamespace,
         "{{aggregate: 1}} needs a first stage that makes documents, or else a collection");
}

void Pipeline::readFrom(RowSource& source) { chain(source, 0); }

void Pipeline::open(Value hint) {
  const Field first = stages_.empty() ? Field() : stages_.front()->spec();
  if (!stages_.empty() && stages_.front()->makesRows()) return chain(*stages_.front(), 0);
  if (context_.host != nullptr) {
    source_ = context_.host->openLocalCollection(query_.ns, context_,
                                                 first.name == "$match" ? first.value.asDocument() : DocView(),
                                                 hint.isObject() && naturalDirection(hint.asDocument()) == true);
  }
  if (!source_) {
    query_.hint = hint;
    while (handedOver_ < stages_.size() && stages_[handedOver_]->handOver(query_)) ++handedOver_;
    if (handedOver_ < stages_.size()) query_.neededPaths = pathsReadBy(stages_[handedOver_]->spec());
    auto plan = std::make_unique<Plan>(query_, context_);
    plan_ = plan.get();
    source_ = std::move(plan);
    if (readsInChunks()) readAhead_ = std::make_unique<ReadAhead>(*plan_);
    narrowing_ = makeNarrowing(std::span(stages_).subspan(handedOver_), context_);
  }
  RowSource& source = readAhead_ ? *readAhead_ : *source_;
  if (narrowing_) narrowing_->readFrom(source);
  chain(narrowing_ ? *narrowing_ : source, handedOver_);
}

// mongod runs a query and one projection as a `find`. An index key lasts only until the next.
bool Pipeline::readsInChunks() const {
  if (context_.pipelineDepth > 0 || context_.wantsIndexKey || isAllPlanned()) return false;
  const auto rest = std::span(stages_).subspan(handedOver_);
  // A stage that reads all its input first leaves nothing to read ahead.
  if (dynamic_cast<const BlockingStage*>(rest.front().get()) != nullptr) return false;
  const Field& next = rest.front()->spec();
  return rest.size() > 1 || next.name != "$project" || readsNoField(next.value.asDocument());
}

void Pipeline::readAhead() {
  if (readAhead_) readAhead_->finishChunk();
}

void Pipeline::chain(RowSource& first, size_t nextStage) {
  last_ = &first;
  const size_t end = stages_.size() - (isExplained_ && writes_ ? 1 : 0);
  for (; nextStage < end; ++nextStage) {
    Stage& stage = *stages_[nextStage];
    if (!stage.makesRows()) stage.readFrom(*last_);
    last_ = &stage;
    if (isExplained_) last_ = counters_.emplace_back(std::make_unique<Counter>(stage)).get();
  }
}

bool Pipeline::isExhausted() const {
  // A stage that holds rows may go on after its input has ended.
  for (size_t at = stages_.size(); at-- > handedOver_;) {
    if (stages_[at]->isExhausted()) return true;
    if (stages_[at]->holdsRows()) return false;
  }
  return false;
}

void Pipeline::explain(Builder& out, bool withCounts) const {
  for (size_t at = handedOver_; at < stages_.size(); ++at) {
    const Field& spec = stages_[at]->spec();
    if (spec.name.empty()) continue;
    out.pushObject([&] {
      out.add({spec});
      if (withCounts && at - handedOver_ < counters_.size()) counters_[at - handedOver_]->describe(out);
    });
  }
}

}  // namespace mayfly
