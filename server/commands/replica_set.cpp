// The replSet commands, and the greeting by which members find one another.
#include "auth/addresses.hpp"
#include "server/commands/call.hpp"
#include "server/security/security.hpp"

namespace mayfly {
namespace {

void checkReplicated(const CommandCall& call) {
  if (call.node.topology.isStandalone()) fail(ErrorCode::NoReplicationEnabled, "not running with --replSet");
}

std::shared_ptr<const SetView> initiatedView(const CommandCall& call) {
  checkReplicated(call);
  auto view = call.node.topology.view(call.client.endpoints().local);
  if (!view->config) fail(ErrorCode::NotYetInitialized, "no replset config has been received");
  return view;
}

void checkConfig(const CommandCall& call, const SetConfig& config) {
  call.node.security.checkMemberCount(config.members.size());
  if (config.name == call.node.topology.setName()) return;
  fail(ErrorCode::InvalidReplicaSetConfig,
       "Rejecting a configuration whose set name, {}, differs from the command line's set name, {}", config.name,
       call.node.topology.setName());
}

int64_t secondsAsMillis(const CommandCall& call) {
  const Value given = call.body.first().value;
  return given.isNumber() ? std::clamp<int64_t>(given.toInt64(), -1, std::numeric_limits<int32_t>::max()) * 1000 : 0;
}

// As host:port, since members do not use Unix sockets.
std::string reachedAt(const CommandCall& call) {
  const Endpoints& endpoints = call.client.endpoints();
  return isUnixPeer(endpoints.remote) ? fmt::format("127.0.0.1:{}", call.node.topology.port()) : endpoints.local;
}

void replSetInitiate(CommandCall& call) {
  checkReplicated(call);
  Replica& replica = call.node.replica;
  // Launchers compare this text.
  if (replica.view()->config) fail(ErrorCode::AlreadyInitialized, "already initialized");
  const DocView given = objectOrEmpty(call.body.first().value);
  const std::string& advertised = replica.options().advertised;
  Builder complete;
  complete.addAll(given);
  if (!given.has("_id")) complete.add("_id", replica.setName());
  if (!given.has("members")) {
    const std::string self = advertised.empty() ? reachedAt(call) : advertised;
    complete.addArray("members", [&] { complete.pushObject({{"_id", 0}, {"host", self}}); });
  }
  const SetConfig config(complete.finish());
  checkConfig(call, config);
  if (config.version != 1) fail(ErrorCode::InvalidReplicaSetConfig, "An initial configuration must have version 1");
  replica.initiate(call.operation, config);
}

void replSetReconfig(CommandCall& call) {
  Flag force;
  call.read({{"force", force}});
  const auto view = initiatedView(call);
  if (call.node.replica.options().setName.empty())
    fail(ErrorCode::NoReplicationEnabled, "This set of one has no configuration to change: start it with --replSet");
  const Value given = call.body.first().value;
  if (!given.isObject()) fail(ErrorCode::InvalidReplicaSetConfig, "no configuration specified");
  if (!force && call.term == 0)
    fail(ErrorCode::NotWritablePrimary, "replSetReconfig should only be run on a writable PRIMARY");
  SetConfig config(given.asDocument(), view->config.get());
  checkConfig(call, config);
  call.node.replica.reconfigure(call.operation, std::move(config), force);
}

void replSetGetConfig(CommandCall& call) {
  Flag showsCommitment;
  call.read({{"commitmentStatus", showsCommitment}});
  const auto view = initiatedView(call);
  const SetStatus status = call.node.replica.status(call.operation);
  if (showsCommitment && call.term == 0)
    fail(ErrorCode::NotWritablePrimary, "commitmentStatus is only supported on primary.");
  const Document config = view->config->document();
  call.reply.addObject("config", [&] {
    for (const Field& field : config.view()) {
      call.reply.add(field.name, field.value);
      if (field.name == "version") call.reply.add("term", Value::narrowest(status.term));
    }
  });
  if (showsCommitment) call.reply.add("commitmentStatus", status.isConfigCommitted);
}

void addMemberStatus(Builder& out, const SetStatus& status, size_t at, std::string_view host) {
  const MemberConfig& member = status.view.config->members[at];
  const auto& [report, heardAt, failure, isVoting] = status.members[at];
  const bool isSelf = member.host == status.view.self;
  const bool isUp = report.state != MemberState::Down;
  out.add({{"_id", Value::narrowest(member.id)},
           {"name", host},
           {"health", isUp ? 1.0 : 0.0},
           {"state", static_cast<int32_t>(report.state)},
           {"stateStr", stateName(report.state)},
           {"uptime", Value::narrowest(isUp ? report.uptimeSeconds : 0)}});
  addOpTime(out, "optime", report.applied);
  out.add({{"optimeDate", report.appliedWallTime}, {"lastAppliedWallTime", report.appliedWallTime}});
  if (!isSelf) out.add({{"lastHeartbeat", heardAt.value_or(Date())}, {"lastHeartbeatRecv", heardAt.value_or(Date())}});
  const bool follows = isUp && report.state != MemberState::Primary && member.host != status.view.primary;
  const MemberConfig* source = follows ? status.view.config->find(status.view.primary) : nullptr;
  out.add({{"lastHeartbeatMessage", failure},
           {"syncSourceHost", source != nullptr ? Value(source->host) : Value("")},
           {"syncSourceId", Value::narrowest(source != nullptr ? source->id : -1)},
           {"infoMessage", isSelf ? Value(status.advice) : Value("")}});
  if (isSelf && status.electedAt)
    out.add({{"electionTime", status.electedAt->timestamp}, {"electionDate", status.electionDate}});
  out.add({{"configVersion", Value::narrowest(isUp ? report.configVersion : -1)},
           {"self", isSelf ? Value(true) : Value()},
           {"release", report.release.empty() ? Value() : Value(report.release)},
           {"awaitsVote", member.votes && !isVoting ? Value(true) : Value()}});
}

void replSetGetStatus(CommandCall& call) {
  const auto presented = initiatedView(call);
  const SetStatus status = call.node.replica.status(call.operation);
  const SetConfig& config = *status.view.config;
  if (status.view.state == MemberState::Removed)
    fail(ErrorCode::InvalidReplicaSetConfig, "Our replica set config is invalid or we are not a member of it");
  const auto committed = call.node.engine.committed();
  const auto latest = call.node.engine.latest();
  const auto voters = static_cast<int32_t>(config.voters());
  Builder& reply = call.reply;
  reply.add({{"set", config.name},
             {"date", wallClockNow()},
             {"myState", static_cast<int32_t>(status.view.state)},
             {"term", status.term},
             {"heartbeatIntervalMillis", config.heartbeatMillis},
             {"majorityVoteCount", voters / 2 + 1},
             {"writeMajorityCount", voters / 2 + 1},
             {"votingMembersCount", voters},
             {"writableVotingMembersCount", voters}});
  reply.addObject("optimes", [&] {
    addOpTime(reply, "lastCommittedOpTime", committed->position);
    reply.add("lastCommittedWallTime", committed->wallTime);
    addOpTime(reply, "readConcernMajorityOpTime", committed->position);
    for (const std::string_view name : {"appliedOpTime", "writtenOpTime"}) addOpTime(reply, name, latest->position);
    reply.add("lastAppliedWallTime", latest->wallTime);
  });
  reply.addArray("members", [&] {
    for (size_t at = 0; at < config.members.size(); ++at) {
      const std::string& host = config.members[at].host;
      reply.pushObject([&] { addMemberStatus(reply, status, at, host == status.view.self ? presented->self : host); });
    }
  });
  reply.add("replicationFormat", Value::narrowest(status.format));
  if (!status.awaited.empty()) reply.addArrayOf("awaitedMembers", status.awaited);
  if (!status.advice.empty()) reply.add("advice", status.advice);
}

void replSetStepDown(CommandCall& call) {
  constexpr int64_t kDefaultMillis = 60'000;
  constexpr int64_t kDefaultCatchUpSeconds = 10;
  Flag force;
  std::optional<int64_t> catchUpSeconds;
  call.read(
      {{"force", force},
       Argument("secondaryCatchUpPeriodSecs", catchUpSeconds).atLeast(0).atMost(std::numeric_limits<int32_t>::max())});
  initiatedView(call);
  const int64_t millis = secondsAsMillis(call) == 0 ? kDefaultMillis : secondsAsMillis(call);
  const int64_t catchUpMillis = catchUpSeconds.value_or(force ? 0 : kDefaultCatchUpSeconds) * 1000;
  if (millis < 0) fail(ErrorCode::BadValue, "stepdown period must be a positive integer");
  if (millis < catchUpMillis)
    fail(ErrorCode::BadValue, "stepdown period must be longer than secondaryCatchUpPeriodSecs");
  call.node.replica.stepDown(call.operation, millis, catchUpMillis, force);
}

void replSetStepUp(CommandCall& call) {
  call.read({Argument::ignored<Flag>("skipDryRun")});
  initiatedView(call);
  call.node.replica.stepUp(call.operation);
}

void replSetFreeze(CommandCall& call) {
  call.read({});
  initiatedView(call);
  const int64_t millis = secondsAsMillis(call);
  call.node.replica.freeze(call.operation, millis);
  if (millis == 0) call.reply.add("info", "unfreezing");
}

void mayflyPeer(CommandCall& call) {
  Document reply;
  call.client.peerName = call.node.replica.greet(call.operation, call.body, reply);
  call.reply.addAll(reply.view());
}

constexpr Command kCommands[] = {
    {"mayflyPeer", mayflyPeer, onCluster("internal"), kAdminOnly},
    {"replSetFreeze", replSetFreeze, onCluster("replSetStateChange"), kAdminOnly | kAudited},
    {"replSetGetConfig", replSetGetConfig, onCluster("replSetGetConfig"), kAdminOnly},
    {"replSetGetStatus", replSetGetStatus, onCluster("replSetGetStatus"), kAdminOnly},
    {"replSetInitiate", replSetInitiate, onCluster("replSetConfigure"), kAdminOnly | kAudited},
    {"replSetReconfig", replSetReconfig, onCluster("replSetConfigure"), kAdminOnly | kAudited},
    {"replSetStepDown", replSetStepDown, onCluster("replSetStateChange"), kAdminOnly | kAudited},
    {"replSetStepUp", replSetStepUp, onCluster("replSetStateChange"), kAdminOnly | kAudited},
};

}  // namespace

Commands replicaSetCommands() { return kCommands; }

}  // namespace mayfly
