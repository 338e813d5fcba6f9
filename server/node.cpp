#include "server/node.hpp"

#include "core/thread_runner.hpp"
#include "query/catalog/collection_options.hpp"
#include "server/memory/write_pacer.hpp"

namespace mayfly {
namespace {

bool isCutOff(FailPoint& point, std::string_view peer) {
  const auto namesPeer = [&](DocView data) {
    const Value members = data["members"];
    for (const Value member : arrayOrEmpty(members)) {
      if (member.isIdenticalTo(peer)) return true;
    }
    return false;
  };
  return point.isOn() && point.fire(namesPeer);
}

Replica::Hooks hooksInto(Node& node) {
  return {.restoreSchema = restoreStoredSchema,
          .inform =
              [&node](std::string_view message) {
                // Launchers wait for this line, even from a quiet log.
                node.log.info(message.starts_with("Transition to primary") ? LogTopic::General : LogTopic::Replication,
                              message);
              },
          .warn = [&node](std::string_view message) { node.log.warn(LogTopic::Replication, message); },
          .onViewChanged = [&node] { node.topology.noteChange(); },
          .onSteppedDown = [&node] { node.sessions.abortAllTransactions(); },
          .onReplayed = [pacer = std::make_shared<WritePacer>(node)](size_t bytes) { pacer->noteReplayed(bytes); },
          .onDataReplaced =
              [&node] {
                node.cursors.killAllForResync();
                node.pastSnapshots.clear();
              },
          .isCutOffFrom = [&node](std::string_view peer) { return isCutOff(node.failPoints.cutOffMembers, peer); },
          .isHoldingBack = [&node] { return node.failPoints.stopReplProducer.isOn(); }};
}

}  // namespace

Node::Node(Options given, const Log& serverLog, Security& rules)
    : options(std::move(given)),
      log(serverLog),
      security(rules),
      replica(engine, options.replication, hooksInto(*this)) {}

Ref<const Schema> restoreStoredSchema(const Namespace& ns, const Uuid& uuid, DocView options, ArrayView indexSpecs) {
  ThreadRunner runner;
  Operation operation(runner);
  return restoreSchema(ns, uuid, options, indexSpecs, operation);
}

}  // namespace mayfly
