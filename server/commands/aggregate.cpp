// aggregate: a pipeline over a collection, a change stream or what the server knows of itself.
#include "server/commands/call.hpp"
#include "server/commands/explain.hpp"
#include "server/commands/replies.hpp"
#include "server/commands/server_stages.hpp"
#include "server/commands/watch.hpp"

namespace mayfly {
namespace {

constexpr int64_t kDefaultFirstBatch = 101;
constexpr std::string_view kNoCollection = "$cmd.aggregate";

struct AggregateOptions {
  // With an empty collection for `aggregate: 1`.
  Namespace ns;
  ArrayView stages;
  std::optional<DocView> cursor, collation;
  DocView let;
  Value hint;
  bool explain = false;

  AggregateOptions(const CommandCall& call, DocView command) {
    const Value target = command.first().value;
    if (target.isNumber() && target.toDouble() != 1)
      fail(ErrorCode::BadValue, "Invalid command format: the 'aggregate' field must specify a collection name or 1");
    ns = target.isNumber() ? Namespace(call.database, "") : call.ns();
    readArguments("aggregate", command,
                  {required("pipeline", stages).notNull(),
                   Argument("cursor", cursor).notNull(),
                   {"collation", collation},
                   {"let", let},
                   {"hint", hint},
                   Argument("explain", explain).notNull(),
                   Argument::ignored<bool>("allowDiskUse").notNull(),
                   Argument::ignored<Flag>("bypassDocumentValidation")},
                  Envelope::hasField);
    checkedHint(hint);
    if (!cursor && !explain && !call.explain)
      fail(ErrorCode::FailedToParse, "The 'cursor' option is required, except for aggregate with the explain argument");
    if (explain && call.envelope.writeConcern)
      fail(ErrorCode::FailedToParse, "Aggregation explain does not support the 'writeConcern' option");
    if (explain && call.transaction() != nullptr)
      fail(ErrorCode::OperationNotSupportedInTransaction, "Cannot explain an aggregation in a transaction");
  }

  // With an empty name unless it is an object of one field.
  Field firstStage() const {
    const Value first = stages.at(0);
    return first.isObject() && first.asDocument().count() == 1 ? first.asDocument().first() : Field();
  }

  ArrayView laterStages(Arena& arena) const {
    Builder later;
    auto stage = stages.begin();
    for (++stage; stage != stages.end(); ++stage) later.push(*stage);
    return ArrayView(arena.copy(later.finish()));
  }
};

std::unique_ptr<PipelineResults> readServerState(CommandCall& call, const AggregateOptions& options,
                                                 const ServerStage& stage, Cursor& cursor) {
  if (call.transaction() != nullptr)
    fail(ErrorCode::OperationNotSupportedInTransaction, "{} cannot run within a multi-document transaction",
         stage.name);
  if (!call.envelope.readConcern.isLocal() && !stage.readsData)
    fail(ErrorCode::InvalidOptions, "{} supports only the readConcern level 'local'", stage.name);
  if (call.envelope.api.strict == true && !stage.isStable)
    fail(ErrorCode::APIStrictError, "{} is not allowed with 'apiStrict: true' in API Version 1", stage.name);
  call.prepare(cursor.context, nullptr, options.collation, options.let);
  auto rows = std::make_unique<ListedResults>(stage.list(call, options.ns, options.firstStage().value));
  auto results = std::make_unique<PipelineResults>(options.laterStages(cursor.context.constants), cursor.ns,
                                                   PipelineUse::Aggregate, cursor.context);
  results->readFrom(std::move(rows));
  return results;
}

void explainPipeline(CommandCall& call, Pipeline& pipeline, const std::function<void()>& addSource) {
  Builder later;
  pipeline.explain(later);
  call.reply.addArray("stages", [&] {
    if (addSource) call.reply.pushObject(addSource);
    for (const Value stage : later.finishArray()) call.reply.push(stage);
  });
}

// Null if it has only been explained.
std::unique_ptr<PipelineResults> readCollection(CommandCall& call, const AggregateOptions& options, Cursor& cursor) {
  QueryContext& context = cursor.context;
  context.reader = &cursor.reader.emplace(call.readSnapshot());
  call.prepare(context, context.reader->snapshot().find(options.ns), options.collation, options.let);
  auto results = std::make_unique<PipelineResults>(options.stages, options.ns, PipelineUse::Aggregate, context);
  Pipeline& pipeline = results->pipeline();
  if (pipeline.hasOwnSource()) return results;
  QueryRequest query = pipeline.takeLeadingQuery();
  query.hint = options.hint;
  auto plan = std::make_unique<Plan>(query, context);
  if (!call.explain) {
    results->readFrom(std::move(plan));
    return results;
  }
  Builder later;
  pipeline.explain(later);
  const auto addPlan = [&] { addPlanExplanation(call, query, *plan); };
  later.finish().empty() ? addPlan()
                         : explainPipeline(call, pipeline, [&] { call.reply.addObject("$cursor", addPlan); });
  return nullptr;
}

void aggregate(CommandCall& call) {
  call.node.counters.commands.add();
  auto cursor = std::make_unique<Cursor>(call.body, call.operation);
  const AggregateOptions options(call, cursor->command.view());
  const int64_t batchSize = readBatchSize(options.cursor.value_or(DocView())).value_or(kDefaultFirstBatch);
  if (options.explain && !call.explain) call.explain = Verbosity::QueryPlanner;
  cursor->ns = options.ns.collection().empty() ? Namespace(call.database, kNoCollection) : options.ns;

  const Field first = options.firstStage();
  const ServerStage* source = findServerStage(first.name);
  std::unique_ptr<PipelineResults> results;
  if (first.name == "$changeStream") {
    results = watch(
        call, {options.ns, first.value, options.laterStages(cursor->context.constants), options.collation, options.let},
        *cursor);
  } else {
    results =
        source != nullptr ? readServerState(call, options, *source, *cursor) : readCollection(call, options, *cursor);
  }
  if (!results) return;
  if (call.explain) {
    const std::function<void()> addFirst = [&] { call.reply.add(first.name, first.value); };
    return explainPipeline(call, results->pipeline(), results->pipeline().hasOwnSource() ? nullptr : addFirst);
  }
  cursor->results = std::move(results);
  addFirstBatch(call, std::move(cursor), batchSize);
}

constexpr Command kCommands[] = {
    {"aggregate", aggregate,
     kStable | kReads | kMayWrite | kAnyReadConcern | kSnapshotReads | kInTransactions | kExplainable},
};

}  // namespace

Commands aggregateCommands() { return kCommands; }

}  // namespace mayfly
