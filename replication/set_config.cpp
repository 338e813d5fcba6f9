#include "replication/set_config.hpp"

#include <algorithm>
#include <set>

#include "core/arguments.hpp"
#include "core/builder.hpp"
#include "core/error.hpp"
#include "replication/host_and_port.hpp"

namespace mayfly {
namespace {

constexpr ErrorCode kInvalid = ErrorCode::InvalidReplicaSetConfig;
constexpr ErrorCode kNotASet = ErrorCode::NewReplicaSetConfigurationIncompatible;
constexpr size_t kMostVoters = 7;
constexpr int64_t kHighestPriority = 1000;
constexpr int64_t kShortestTimeoutMillis = 100;
constexpr int64_t kLongestMillis = std::numeric_limits<int32_t>::max();
constexpr int64_t kHeartbeatsPerTimeout = 10;

MemberConfig readMember(DocView given) {
  MemberConfig member;
  std::string_view host;
  Flag arbiterOnly;
  Flag hidden;
  Flag buildIndexes{true};
  int64_t votes = 1;
  int64_t delay = 0;
  DocView tags;
  readArguments("MemberConfig", given,
                {required("_id", member.id).atLeast(0).atMost(std::numeric_limits<int32_t>::max()),
                 required("host", host),
                 {"arbiterOnly", arbiterOnly},
                 {"buildIndexes", buildIndexes},
                 {"hidden", hidden},
                 {"priority", member.priority},
                 {"tags", tags},
                 {"secondaryDelaySecs", delay},
                 Argument("votes", votes).atLeast(0).atMost(1),
                 Argument::unsupported("horizons")});
  if (arbiterOnly) fail(kInvalid, "Mayfly has no arbiters (arbiterOnly): {} must be a member with data", host);
  if (delay != 0) fail(kInvalid, "Mayfly has no delayed members (secondaryDelaySecs), as {} would be", host);
  if (!buildIndexes) fail(kInvalid, "Mayfly has no members without indexes (buildIndexes), as {} would be", host);
  if (!(member.priority >= 0 && member.priority <= kHighestPriority))
    fail(kInvalid, "The priority of {} must be from 0 to {}", host, kHighestPriority);
  if (hidden && member.priority > 0) fail(kInvalid, "{}: priority must be 0 when hidden=true", host);
  if (votes == 0 && member.priority > 0) fail(kInvalid, "{}: priority must be 0 when non-voting (votes:0)", host);
  for (const Field& tag : tags) {
    if (!tag.value.isString())
      fail(kInvalid, "tags.{} field has non-string value of type {}", tag.name, typeName(tag.value.type()));
  }
  member.host = HostAndPort(host).text();
  member.hidden = hidden;
  member.votes = votes == 1;
  member.tags = Document(tags);
  return member;
}

void checkMode(const Field& mode, const std::vector<MemberConfig>& members) {
  if (!mode.value.isObject()) fail(kInvalid, "The write concern mode '{}' must be an object", mode.name);
  for (const Field& tag : mode.value.asDocument()) {
    if (!tag.value.isNumber() || tag.value.toInt64() <= 0)
      fail(kInvalid, "The count for the tag '{}' in the write concern mode '{}' must be positive", tag.name, mode.name);
    if (std::ranges::none_of(members, [&](const MemberConfig& member) { return member.tags.view().has(tag.name); }))
      fail(kInvalid, "No member has the tag '{}', which the write concern mode '{}' needs", tag.name, mode.name);
  }
}

}  // namespace

SetConfig::SetConfig(DocView given, const SetConfig* replaced) {
  try {
    read(given, replaced != nullptr ? replaced->setId() : ObjectId::generate());
  } catch (const Error& error) {
    if (replaced != nullptr && error.code() == kNotASet) throw;
    throw Error(kInvalid, error.message());
  }
}

SetConfig SetConfig::ofHosts(std::string_view name, std::span<const std::string> hosts,
                             std::span<const double> priorities) {
  Builder given;
  given.add("_id", name);
  given.addArray("members", [&] {
    for (size_t at = 0; at < hosts.size(); ++at) {
      given.pushObject({{"_id", static_cast<int32_t>(at)},
                        {"host", hosts[at]},
                        {"priority", priorities.empty() ? 1.0 : priorities[at]}});
    }
  });
  return SetConfig(given.finish());
}

void SetConfig::read(DocView given, const ObjectId& setId) {
  std::string_view givenName;
  ArrayView givenMembers;
  DocView givenSettings;
  int64_t protocol = 1;
  readArguments("ReplSetConfig", given,
                {required("_id", givenName),
                 Argument("version", version).atLeast(1).atMost(std::numeric_limits<int32_t>::max()),
                 required("members", givenMembers),
                 {"settings", givenSettings},
                 {"writeConcernMajorityJournalDefault", journalsMajority},
                 Argument("protocolVersion", protocol).atLeast(1).atMost(1),
                 Argument::ignored<int64_t>("term"),
                 Argument::unsupported("configsvr")});
  name = givenName;
  if (givenMembers.empty() || std::cmp_greater(givenMembers.count(), kMostMembers))
    fail(kNotASet, "Replica set configuration must contain at least one member, and at most {}", kMostMembers);
  for (const Value member : givenMembers) {
    if (!member.isObject()) failWrongType({"ReplSetConfig", "members"}, member, "object");
    members.push_back(readMember(member.asDocument()));
  }
  checkMembers();
  readSettings(givenSettings, setId);
}

void SetConfig::checkMembers() const {
  std::set<int64_t> ids;
  for (const MemberConfig& member : members) {
    if (!ids.insert(member.id).second)
      fail(kNotASet, "Found two member configurations with same _id field, {}", member.id);
    if (find(member.host) != &member)
      fail(kNotASet, "Found two member configurations with same host field, {}", member.host);
  }
  if (voters() > kMostVoters)
    fail(kNotASet, "Replica set configuration contains {} voting members, but at most {} may", voters(), kMostVoters);
  if (std::ranges::none_of(members, [](const MemberConfig& member) { return member.priority > 0; }))
    fail(kNotASet, "Replica set configuration must contain at least one member with priority > 0");
}

void SetConfig::readSettings(DocView given, const ObjectId& setId) {
  bool chains = true;
  int64_t heartbeat = heartbeatMillis;
  int64_t heartbeatTimeout = 10;
  int64_t catchUpTimeout = -1;
  int64_t takeoverDelay = 30'000;
  DocView modes;
  Value givenId;
  readArguments(
      "ReplSetConfigSettings", given,
      {{"chainingAllowed", chains},
       Argument("heartbeatIntervalMillis", heartbeat).atLeast(1).atMost(kLongestMillis),
       {"heartbeatTimeoutSecs", heartbeatTimeout},
       Argument("electionTimeoutMillis", electionTimeoutMillis).atLeast(kShortestTimeoutMillis).atMost(kLongestMillis),
       {"catchUpTimeoutMillis", catchUpTimeout},
       {"catchUpTakeoverDelayMillis", takeoverDelay},
       {"getLastErrorModes", modes},
       Argument::ignored<DocView>("getLastErrorDefaults"),
       {"replicaSetId", givenId}},
      anyField);
  if (!givenId.isMissing() && !givenId.is(Type::ObjectId))
    failWrongType({"ReplSetConfigSettings", "replicaSetId"}, givenId, "objectId");
  for (const Field& mode : modes) checkMode(mode, members);
  // Heartbeats also carry elections after a broken connection, so mongod's two seconds would slow every failover.
  heartbeatMillis = std::clamp(heartbeat, kShortestTimeoutMillis / kHeartbeatsPerTimeout,
                               std::min(heartbeatMillis, electionTimeoutMillis / kHeartbeatsPerTimeout));
  Builder out;
  out.add({{"chainingAllowed", chains},
           {"heartbeatIntervalMillis", Value::narrowest(heartbeat)},
           {"heartbeatTimeoutSecs", Value::narrowest(heartbeatTimeout)},
           {"electionTimeoutMillis", Value::narrowest(electionTimeoutMillis)},
           {"catchUpTimeoutMillis", Value::narrowest(catchUpTimeout)},
           {"catchUpTakeoverDelayMillis", Value::narrowest(takeoverDelay)},
           {"getLastErrorModes", modes}});
  out.addObject("getLastErrorDefaults", {{"w", 1}, {"wtimeout", 0}});
  out.add("replicaSetId", givenId.isMissing() ? Value(setId) : givenId);
  settings = Document(out.finish());
}

Document SetConfig::document() const {
  Builder out;
  out.add({{"_id", name}, {"version", Value::narrowest(version)}});
  out.addArray("members", [&] {
    for (const MemberConfig& member : members) {
      out.pushObject({{"_id", Value::narrowest(member.id)},
                      {"host", member.host},
                      {"arbiterOnly", false},
                      {"buildIndexes", true},
                      {"hidden", member.hidden},
                      {"priority", member.priority},
                      {"tags", member.tags.view()},
                      {"secondaryDelaySecs", int64_t{0}},
                      {"votes", member.votes ? 1 : 0}});
    }
  });
  out.add({{"protocolVersion", int64_t{1}},
           {"writeConcernMajorityJournalDefault", journalsMajority},
           {"settings", settings.view()}});
  return Document(out.finish());
}

const MemberConfig* SetConfig::find(std::string_view host) const {
  const auto found = std::ranges::find(members, host, &MemberConfig::host);
  return found == members.end() ? nullptr : &*found;
}

std::vector<std::string> SetConfig::hosts() const {
  std::vector<std::string> names;
  std::ranges::transform(members, std::back_inserter(names), &MemberConfig::host);
  return names;
}

size_t SetConfig::voters() const { return std::ranges::count(members, true, &MemberConfig::votes); }

ObjectId SetConfig::setId() const { return load<ObjectId>(settings["replicaSetId"].bytes().data()); }

}  // namespace mayfly
