// /api/overview: the counters from which the page draws its charts, the members, and what is running.
#include "config/version.hpp"
#include "core/text.hpp"
#include "server/commands/command.hpp"
#include "server/dashboard/figures.hpp"
#include "server/dashboard/routes.hpp"
#include "server/state/meters.hpp"

namespace mayfly {
namespace {

constexpr size_t kMostOperations = 20;

void addThroughput(Builder& out, const Meters& meters) {
  std::array<int64_t, Meters::kBoundsMicros.size() + 1> latencies{};
  int64_t reads = 0;
  int64_t writes = 0;
  for (const Command* command : allCommands()) {
    if (!command->has(kReads | kWrites)) continue;
    for (size_t at = 0; at < latencies.size(); ++at) {
      const int64_t count = meters.timingsOf(*command).buckets[at];
      (command->has(kWrites) ? writes : reads) += count;
      // Its time is mostly a wait for news.
      if (!command->has(kAwaitsData)) latencies[at] += count;
    }
  }
  out.add({{"reads", reads}, {"writes", writes}});
  out.addArrayOf("latencyBoundsMicros", Meters::kBoundsMicros);
  out.addArrayOf("latencyCounts", latencies);
}

void addMembers(Builder& out, Visit& visit) {
  const SetFigures set(visit);
  out.addArray("members", [&] {
    for (const MemberFigures& member : set.members) {
      out.pushObject({{"host", member.host},
                      {"state", stateName(member.state)},
                      {"isSelf", member.isSelf},
                      {"lagEntries", member.lagEntries},
                      {"lagMillis", member.lagMillis}});
    }
  });
  out.addArray("elections", [&] {
    for (const Election& each : visit.premises.observer.read([](const Observations& seen) { return seen.elections; }))
      out.pushObject({{"time", each.time.millis}, {"term", each.term}, {"primary", each.primary}});
  });
}

// Without monitors and streams, which wait by design.
void addRunning(Builder& out, Visit& visit) {
  static const Document kQuestion = parseExtendedJson(R"({"currentOp": 1, "active": true, "op": {"$ne": "getmore"},
      "command.maxAwaitTimeMS": {"$exists": false}, "command.currentOp": {"$exists": false}})");
  const Document reply = visit.run("admin", kQuestion.view());
  out.addArray("running", [&] {
    size_t count = 0;
    for (const Value each : reply["inprog"].asArray()) {
      const DocView operation = each.asDocument();
      if (++count > kMostOperations) return;
      out.pushObject({{"namespace", operation["ns"]},
                      {"appName", operation["appName"]},
                      {"millis", operation["microsecs_running"].toInt64() / 1000},
                      {"command", describe(operation["command"])}});
    }
  });
}

}  // namespace

HttpResponse getOverview(Visit& visit) {
  visit.require(kCluster, "serverStatus");
  Node& node = visit.node;
  const MemoryFigures memory(node);
  Builder out;
  out.add({{"time", wallClockNow().millis},
           {"release", mayflyVersion()},
           {"uptimeMillis", Instant::now().millisSince(node.started)},
           {"connections", static_cast<int64_t>(node.clients.count()) - 1}});
  addThroughput(out, *node.meters);
  out.addObject("memory", {{"used", memory.used},
                           {"documents", memory.documents},
                           {"indexes", memory.indexes},
                           {"history", memory.history},
                           {"warn", memory.marks.warn},
                           {"reject", memory.marks.reject},
                           {"limit", memory.marks.limit},
                           {"refusals", node.memory.refusals()}});
  if (visit.may(kCluster, "replSetGetStatus")) addMembers(out, visit);
  if (visit.may(kCluster, "inprog")) {
    addRunning(out, visit);
    out.addArray("slow", [&] {
      for (const Document& operation : node.meters->slowOperations()) out.push(operation.view());
    });
  }
  return jsonResponse(out.finish());
}

}  // namespace mayfly
