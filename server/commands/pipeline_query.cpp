#include "server/commands/pipeline_query.hpp"

#include "query/pipeline/stage.hpp"
#include "query/plan/planner.hpp"
#include "query/views/views.hpp"
#include "server/commands/admission.hpp"
#include "server/commands/call.hpp"
#include "server/commands/explain.hpp"
#include "server/commands/oplog.hpp"
#include "server/commands/replicated.hpp"
#include "server/commands/server_stages.hpp"
#include "server/commands/stored_config.hpp"

namespace mayfly {
namespace {

// What a stage's name alone rules out in this command.
void checkStageIsAllowed(const CommandCall& call, const Field& stage) {
  if (stage.name == "$unionWith" && call.transaction() != nullptr)
    fail(ErrorCode::OperationNotSupportedInTransaction, "$unionWith cannot run within a multi-document transaction");
  const StageDefinition* row = call.envelope.api.strict == true ? findStage(stage.name) : nullptr;
  if (row != nullptr && row->parse == nullptr)
    fail(ErrorCode::APIStrictError, "{} is not allowed with 'apiStrict: true' in API Version 1", stage.name);
}

}  // namespace

class PipelineQuery::ListingReader final : public RowSource {
 public:
  explicit ListingReader(const Listing& listing) : listing_(listing) {}

  bool next(Row& row) override {
    if (listing_.error) throw Error(*listing_.error);
    if (returned_ == listing_.rows.size()) return false;
    row = {listing_.rows[returned_++].view()};
    return true;
  }

 private:
  const Listing& listing_;
  size_t returned_ = 0;
};

void refuseTimesInLet(DocView let) {
  for (const auto& [name, value] : let) {
    if (value.isIdenticalTo("$$NOW") || value.isIdenticalTo("$$CLUSTER_TIME"))
      fail(ErrorCode{51144}, "the system variable {} is not available in this command's 'let'", value.asString());
    if (value.isContainer() && name != "$literal" && name != "$const") refuseTimesInLet(value.asDocument());
  }
}

bool isLocalCollection(const Namespace& ns) { return isOplog(ns) || isProfile(ns) || isStoredConfig(ns); }

bool needsPipeline(const Snapshot& snapshot, const Namespace& ns) {
  return snapshot.find(ns) == nullptr && (isLocalCollection(ns) || findView(snapshot, ns));
}

void refuseTextSearch(DocView filter, const Namespace& ns) {
  if (hasTextSearch(filter))
    fail(ErrorCode::IndexNotFound, "text index required for $text query, and {} has none", ns.text());
}

PipelineRequest pipelineFor(const QueryRequest& query, DocView filter, DocView sort, DocView projection, Arena& arena) {
  PipelineRequest request{.ns = query.ns, .hint = query.hint};
  const auto append = [&](const Field& stage) {
    request.stages.emplace_back(arena.copy(Document::of({stage}).view()));
  };
  if (!filter.empty()) append({"$match", filter});
  if (!sort.empty()) append({"$sort", sort});
  if (query.skip > 0) append({"$skip", query.skip});
  if (query.limit) append({"$limit", *query.limit});
  if (!projection.empty()) append({"$project", projection});
  return request;
}

PipelineQuery::PipelineQuery(CommandCall& call, Cursor& cursor, PipelineRequest request)
    : node_(call.node),
      call_(&call),
      validationLog_(call.node.log),
      bypassValidation_(request.bypassValidation),
      tails_(request.tails) {
  QueryContext& context = cursor.context;
  context.host = this;
  const Snapshot& snapshot = context.reader->snapshot();
  // That one stage describes the view itself.
  const bool describesTarget = !request.stages.empty() && stageField(request.stages.front()).name == "$collStats";
  ResolvedName target(snapshot, describesTarget ? Namespace() : request.ns, context.constants);
  if (describesTarget) target.ns = request.ns;
  if (target.collation) {
    const bool namesCollation = request.collation && !request.collation->empty();
    call.prepare(context, nullptr, namesCollation ? request.collation : target.collation, request.let);
    target.checkCollation(context.collator.get());
  } else {
    call.prepare(context, snapshot.find(target.ns), request.collation, request.let);
  }
  target.stages.insert(target.stages.end(), request.stages.begin(), request.stages.end());
  checkStageCount(target.stages.size());
  for (const Value stage : target.stages) checkStageIsAllowed(call, stageField(stage));
  pipeline_ = std::make_unique<Pipeline>(target.stages, target.ns, PipelineUse::Aggregate, context);
  if (call.explain) pipeline_->prepareToExplain();
  pipeline_->open(request.hint);
}

Document PipelineQuery::writeWithin(const CommandCall& getMore, DocView aggregate) {
  CommandCall call(getMore, getMore.database, aggregate, getMore.reply);
  call.envelope.read(aggregate);
  admitToMemory(call);
  // An error ends the cursor, so nothing reads the pointer after it.
  call_ = &call;
  Row none;
  next(none);
  call_ = nullptr;
  return awaitWriteConcern(call, nullptr);
}

void PipelineQuery::explain() {
  CommandCall& call = *call_;
  const bool runs = call.explain != Verbosity::QueryPlanner;
  const Instant started = Instant::now();
  for (Row row; runs && pipeline_->next(row);) call.operation.tick();
  Builder later;
  pipeline_->explain(later, runs);
  const Plan* leading = plan();
  const auto addPlan = [&] { describePlan(call, pipeline_->query(), *leading, {.started = started}); };
  if (leading != nullptr && later.finish().empty()) return addPlan();
  call.reply.addArray("stages", [&] {
    if (leading != nullptr) call.reply.pushObject([&] { call.reply.addObject("$cursor", addPlan); });
    for (const Value stage : later.finishArray()) call.reply.push(stage);
  });
}

void PipelineQuery::endBatch(Builder& out, bool heldBack) {
  call_ = nullptr;
  if (!hasRunDry_) pipeline_->readAhead();
  if (tailed_ != nullptr) tailed_->endBatch(out, heldBack);
}

std::unique_ptr<RowSource> PipelineQuery::openServerStage(const Field& spec, const Namespace& ns) {
  const std::string key(Document::of({spec, {"ns", ns.text()}}).view().bytes());
  auto known = listings_.find(key);
  if (known == listings_.end()) known = listings_.emplace(key, list(spec, ns)).first;
  return std::make_unique<ListingReader>(known->second);
}

PipelineQuery::Listing PipelineQuery::list(const Field& spec, const Namespace& ns) {
  if (call_ == nullptr) fail(ErrorCode::QueryPlanKilled, "a view that this cursor reads has changed");
  CommandCall& call = *call_;
  const ServerStage& stage = *findServerStage(spec.name);
  if (call.transaction() != nullptr)
    fail(ErrorCode::OperationNotSupportedInTransaction, "{} cannot run within a multi-document transaction", spec.name);
  if (!call.envelope.readConcern.isLocal() && !stage.readsData)
    fail(ErrorCode::InvalidOptions, "{} supports only the readConcern level 'local'", spec.name);
  if (call.envelope.api.strict == true && !stage.isStable)
    fail(ErrorCode::APIStrictError, "{} is not allowed with 'apiStrict: true' in API Version 1", spec.name);
  try {
    return {stage.list(call, ns, spec.value)};
  } catch (const Error& error) {
    // mongod looks for the collection only when the stage runs.
    if (error.code() != ErrorCode::NamespaceNotFound && error.code() != ErrorCode::CommandNotSupportedOnView) throw;
    return {{}, error};
  }
}

std::unique_ptr<RowSource> PipelineQuery::openLocalCollection(const Namespace& ns, QueryContext& context,
                                                              DocView filter, bool backward) {
  if (isProfile(ns)) {
    std::vector<Document> entries = node_.profiler.entries(ns.database());
    if (backward) std::reverse(entries.begin(), entries.end());
    return std::make_unique<ListedResults>(std::move(entries));
  }
  if (isStoredConfig(ns)) return std::make_unique<ListedResults>(storedConfig(node_));
  if (!isOplog(ns)) return nullptr;
  std::unique_ptr<Results> scan = scanOplog(node_, context, filter, backward, tails_);
  if (tails_) tailed_ = scan.get();
  return scan;
}

WriteTarget PipelineQuery::writeTarget(std::string_view stageName, Namespace ns) {
  CommandCall& call = *call_;
  if (call.transaction() != nullptr)
    fail(ErrorCode::OperationNotSupportedInTransaction, "{} cannot be used in a transaction", stageName);
  if (call.envelope.readConcern.level == ReadConcern::Level::Linearizable)
    fail(ErrorCode::InvalidOptions, "{} cannot be used with the readConcern level 'linearizable'", stageName);
  if (!call.explain && !node_.topology.isWritable()) fail(ErrorCode::NotWritablePrimary, "not primary");
  WriteTarget target = call.writeTarget(std::move(ns));
  target.bypassValidation = bypassValidation_;
  target.validationLog = &validationLog_;
  return target;
}

}  // namespace mayfly
