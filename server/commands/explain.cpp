#include "server/commands/explain.hpp"

#include "auth/addresses.hpp"
#include "config/version.hpp"
#include "core/field_path.hpp"
#include "server/commands/call.hpp"

namespace mayfly {
namespace {

// The paths and operators of a filter, without their operands and in no particular order.
std::string shapeOf(DocView filter) {
  std::vector<std::string> parts;
  for (const auto& [name, value] : filter) {
    const bool hasClauses = name == "$and" || name == "$or" || name == "$nor" || name == "$not" || name == "$elemMatch";
    const bool isOperand = (name.starts_with('$') && !hasClauses) || !value.isContainer();
    parts.push_back(
        fmt::format("{}({})", arrayPosition(name) ? "" : name, isOperand ? "" : shapeOf(value.asDocument())));
  }
  std::sort(parts.begin(), parts.end());
  std::string shape;
  for (const std::string& part : parts) shape += part;
  return shape;
}

// Queries that differ only in their values have the same hashes. The key depends on the indexes too.
void addShapeHashes(Builder& out, DocView filter, Value projection, const QueryRequest& request,
                    const PlanState& plan) {
  std::string shape = shapeOf(filter);
  shape += request.sort.spec().bytes();
  if (projection.isObject()) shape += shapeOf(projection.asDocument());
  if (plan.query.collator) shape += plan.query.collator->spec().bytes();
  const auto hash = [&] { return fmt::format("{:08X}", static_cast<uint32_t>(std::hash<std::string>()(shape))); };
  out.add({{"queryHash", hash()}, {"planCacheShapeHash", hash()}});
  for (size_t at = 0; plan.collection != nullptr && at < plan.collection->indexes().size(); ++at)
    shape += plan.collection->schema().indexes[at]->keyPattern.bytes();
  out.add("planCacheKey", hash());
}

void explain(CommandCall& call) {
  DocView inner;
  std::string_view verbosity = "allPlansExecution";
  call.read({required("explain", inner), {"verbosity", verbosity}});
  CommandCall explained(call, call.database, inner, call.reply);
  explained.envelope = call.envelope;
  explained.explain = static_cast<Verbosity>(
      readChoice({"explain", "verbosity"}, verbosity, {"queryPlanner", "executionStats", "allPlansExecution"}));
  const Command* command = explained.command;
  if (command == nullptr)
    fail(ErrorCode::CommandNotFound, "Explain failed due to unknown command: {}", inner.first().name);
  if (!command->has(kExplainable)) fail(ErrorCode::IllegalOperation, "Cannot explain cmd: {}", command->name);
  Envelope innerEnvelope;
  innerEnvelope.read(inner);
  if (innerEnvelope.database.value_or(call.database) != call.database)
    fail(ErrorCode::InvalidNamespace, "Mismatched $db in explain command");

  call.reply.add("explainVersion", "1");
  command->run(explained);
  call.reply.add("command", inner);
  call.reply.addObject("serverInfo", {{"host", withoutPort(call.client.endpoints().local)},
                                      {"port", int32_t{call.node.topology.port()}},
                                      {"version", kMongoVersion}});
}

bool mayExplain(const AccessRequest& request) {
  const DocView inner = objectOrEmpty(request.body.first().value);
  const Command* command = findCommand(inner.first().name);
  // `explain` refuses an unknown command, and itself.
  if (command == nullptr || command->name == "explain") return true;
  return command->access.allows({request.user, request.database, inner, request.sequences});
}

constexpr Command kCommands[] = {{"explain", explain, mayExplain, kStable | kReads | kAnyReadConcern | kMayWrite}};

}  // namespace

void describePlan(CommandCall& call, const QueryRequest& request, const Plan& plan, const Execution& execution) {
  Builder& out = call.reply;
  const auto addStages = [&](std::string_view name, bool withCounts) {
    out.addObject(name, [&] {
      if (execution.topStage.empty()) return plan.explain(out, withCounts);
      out.add("stage", execution.topStage);
      if (withCounts) out.add("nReturned", 0);
      if (withCounts) out.addAll(execution.topFigures.view());
      out.addObject("inputStage", [&] { plan.explain(out, withCounts); });
    });
  };
  out.addObject("queryPlanner", [&] {
    Builder parsed;
    if (request.filter != nullptr) request.filter->explain(parsed);
    out.add({{"namespace", request.ns.text()}, {"parsedQuery", parsed.finish()}});
    if (const CollatorPtr& collator = plan.state().query.collator) out.add("collation", collator->spec());
    out.add("indexFilterSet", false);
    addShapeHashes(out, parsed.finish(), call.body["projection"], request, plan.state());
    addStages("winningPlan", false);
    out.add("rejectedPlans", ArrayView());
  });
  if (call.explain == Verbosity::QueryPlanner) return;

  Builder counted;
  plan.explain(counted, true);
  out.addObject("executionStats", [&] {
    out.add({{"executionSuccess", true},
             {"nReturned", execution.topStage.empty() ? counted.finish()["nReturned"] : 0},
             {"executionTimeMillis", Value::narrowest(Instant::now().millisSince(execution.started))},
             {"totalKeysExamined", Value::narrowest(plan.state().keysExamined)},
             {"totalDocsExamined", Value::narrowest(plan.state().docsExamined)}});
    addStages("executionStages", true);
    if (call.explain == Verbosity::AllPlansExecution) out.add("allPlansExecution", ArrayView());
  });
}

void explainPlan(CommandCall& call, const QueryRequest& request, Plan& plan) {
  const Execution execution;
  for (Hit hit; call.explain != Verbosity::QueryPlanner && plan.next(hit);) call.operation.tick();
  describePlan(call, request, plan, execution);
}

Commands explainCommands() { return kCommands; }

}  // namespace mayfly
