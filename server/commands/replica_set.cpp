// The replSet commands, for a set of one member.
#include "server/commands/call.hpp"

namespace mayfly {
namespace {

Topology& topologyOf(const CommandCall& call) {
  if (call.node.topology.isStandalone()) fail(ErrorCode::NoReplicationEnabled, "not running with --replSet");
  return call.node.topology;
}

Document configOf(const CommandCall& call) {
  Document config = topologyOf(call).config(call.client.endpoints().local);
  if (!config) fail(ErrorCode::NotYetInitialized, "no replset config has been received");
  return config;
}

void replSetInitiate(CommandCall& call) {
  const Value config = call.body.first().value;
  topologyOf(call).initiate(config.isObject() ? config.asDocument() : DocView(), call.client.endpoints().local);
  // Launchers wait for these words.
  call.node.log.info("Transition to primary complete; database writes are now permitted");
}

void replSetGetConfig(CommandCall& call) { call.reply.add("config", configOf(call).view()); }

void replSetGetStatus(CommandCall& call) {
  constexpr int32_t kPrimary = 1;
  const Document config = configOf(call);
  const DocView member = config["members"].asArray().at(0).asDocument();
  const auto snapshot = call.node.engine.latest();
  Builder& reply = call.reply;
  reply.add({{"set", config["_id"]},
             {"date", wallClockNow()},
             {"myState", kPrimary},
             {"term", snapshot->position.term},
             {"majorityVoteCount", 1},
             {"writeMajorityCount", 1},
             {"votingMembersCount", 1},
             {"writableVotingMembersCount", 1}});
  reply.addObject("optimes", [&] {
    for (const std::string_view name : {"lastCommittedOpTime", "readConcernMajorityOpTime", "appliedOpTime"})
      addOpTime(reply, name, snapshot->position);
  });
  reply.addArray("members", [&] {
    reply.pushObject([&] {
      reply.add({{"_id", member["_id"]},
                 {"name", member["host"]},
                 {"health", 1.0},
                 {"state", kPrimary},
                 {"stateStr", "PRIMARY"},
                 {"uptime", Value::narrowest(Instant::now().millisSince(call.node.started) / 1000)}});
      addOpTime(reply, "optime", snapshot->position);
      reply.add({{"optimeDate", snapshot->wallTime}, {"configVersion", config["version"]}, {"self", true}});
    });
  });
}

constexpr Command kCommands[] = {
    {"replSetGetConfig", replSetGetConfig, kAdminOnly},
    {"replSetGetStatus", replSetGetStatus, kAdminOnly},
    {"replSetInitiate", replSetInitiate, kAdminOnly},
};

}  // namespace

Commands replicaSetCommands() { return kCommands; }

}  // namespace mayfly
