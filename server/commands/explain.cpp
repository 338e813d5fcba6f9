#include "server/commands/explain.hpp"

#include "config/version.hpp"
#include "server/commands/call.hpp"

namespace mayfly {
namespace {

Verbosity parseVerbosity(std::string_view name) {
  if (name == "queryPlanner") return Verbosity::QueryPlanner;
  if (name == "executionStats") return Verbosity::ExecutionStats;
  if (name == "allPlansExecution") return Verbosity::AllPlansExecution;
  fail(ErrorCode::BadValue, "Enumeration value '{}' for field 'explain.verbosity' is not a valid value.", name);
}

void explain(CommandCall& call) {
  DocView inner;
  std::string_view verbosity = "allPlansExecution";
  call.read({required("explain", inner), {"verbosity", verbosity}});
  call.explain = parseVerbosity(verbosity);
  const Command* command = findCommand(inner.first().name);
  if (command == nullptr)
    fail(ErrorCode::CommandNotFound, "Explain failed due to unknown command: {}", inner.first().name);
  if (!command->has(kExplainable)) fail(ErrorCode::IllegalOperation, "Cannot explain cmd: {}", command->name);
  Envelope innerEnvelope;
  innerEnvelope.read(inner);
  if (innerEnvelope.database.value_or(call.database) != call.database)
    fail(ErrorCode::InvalidNamespace, "Mismatched $db in explain command");

  call.reply.add("explainVersion", "1");
  call.body = inner;
  command->run(call);
  call.reply.add("command", inner);
  call.reply.addObject("serverInfo", {{"host", call.client.endpoints().local},
                                      {"port", int32_t{call.node.topology.port()}},
                                      {"version", kMongoVersion}});
}

constexpr Command kCommands[] = {{"explain", explain, kStable | kReads | kAnyReadConcern | kMayWrite}};

}  // namespace

void addPlanExplanation(CommandCall& call, const QueryRequest& request, Plan& plan, std::string_view topStage) {
  Builder& out = call.reply;
  const auto addStages = [&](std::string_view name, bool withCounts) {
    out.addObject(name, [&] {
      if (topStage.empty()) return plan.explain(out, withCounts);
      out.add("stage", topStage);
      out.addObject("inputStage", [&] { plan.explain(out, withCounts); });
    });
  };
  out.addObject("queryPlanner", [&] {
    out.add("namespace", request.ns.text());
    out.addObject("parsedQuery", [&] {
      if (request.filter != nullptr) request.filter->explain(out);
    });
    if (const CollatorPtr& collator = plan.state().query.collator) out.add("collation", collator->spec());
    addStages("winningPlan", false);
    out.add("rejectedPlans", ArrayView());
  });
  if (call.explain == Verbosity::QueryPlanner) return;

  const Instant started = Instant::now();
  int64_t returned = 0;
  for (Hit hit; plan.next(hit);) ++returned;
  out.addObject("executionStats", [&] {
    out.add({{"executionSuccess", true},
             {"nReturned", Value::narrowest(topStage.empty() ? returned : 0)},
             {"executionTimeMillis", Value::narrowest(Instant::now().millisSince(started))},
             {"totalKeysExamined", Value::narrowest(plan.state().keysExamined)},
             {"totalDocsExamined", Value::narrowest(plan.state().docsExamined)}});
    addStages("executionStages", true);
    if (call.explain == Verbosity::AllPlansExecution) out.add("allPlansExecution", ArrayView());
  });
}

Commands explainCommands() { return kCommands; }

}  // namespace mayfly
