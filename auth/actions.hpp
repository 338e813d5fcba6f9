// Actions: a set of the things that a privilege can allow. A plain value.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace mayfly {

// All of mongod's, in the order in which it lists them, so that any of its roles can be defined here. The last is ours.
// clang-format off
inline constexpr std::string_view kActionNames[] = {
    "addShard", "advanceClusterTime", "listClusterCatalog", "allCollectionStats", "analyze", "analyzeShardKey",
    "anyAction", "appendOplogNote", "applicationMessage", "auditConfigure", "authCheck", "authenticate",
    "authSchemaUpgrade", "bypassDefaultMaxTimeMS", "bypassDocumentValidation", "bypassWriteBlockingMode",
    "changeCustomData", "changePassword", "changeOwnPassword", "changeOwnCustomData", "changeStream",
    "checkFreeMonitoringStatus", "checkMetadataConsistency", "cleanupOrphaned", "clearJumboFlag",
    "cleanupStructuredEncryptionData", "closeAllDatabases", "collMod", "collStats", "compact",
    "compactStructuredEncryptionData", "configureQueryAnalyzer", "connPoolStats", "connPoolSync", "convertToCapped",
    "cpuProfiler", "createCollection", "createDatabase", "createIndex", "createRole", "createSearchIndexes",
    "createUser", "dbCheck", "dbHash", "dbStats", "dropAllRolesFromDatabase", "dropAllUsersFromDatabase",
    "dropCollection", "dropConnections", "dropDatabase", "dropIndex", "dropRole", "dropSearchIndex", "dropUser",
    "emptycapped", "enableProfiler", "enableSharding", "exportCollection", "find", "flushRouterConfig", "forceUUID",
    "fsync", "getClusterParameter", "getDatabaseVersion", "getDefaultRWConcern", "getCmdLineOpts", "getLog",
    "getParameter", "getShardMap", "getShardVersion", "grantRole", "grantPrivilegesToRole", "grantRolesToRole",
    "grantRolesToUser", "hostInfo", "impersonate", "importCollection", "indexStats", "inprog", "insert", "internal",
    "invalidateUserCache", "issueDirectShardOperations", "killAnyCursor", "killAnySession", "killCursors", "killop",
    "listCachedAndActiveUsers", "listCollections", "listDatabases", "listIndexes", "listSampledQueries",
    "listSearchIndexes", "listSessions", "listShards", "logRotate", "updateSearchIndex", "moveChunk", "moveCollection",
    "netstat", "oidcListKeys", "oidcRefreshKeys", "oidReset", "operationMetrics", "planCacheIndexFilter",
    "planCacheRead", "planCacheWrite", "querySettings", "queryStatsRead", "queryStatsReadTransformed", "readBackupFile",
    "refineCollectionShardKey", "reIndex", "remove", "removeShard", "renameCollection", "renameCollectionSameDB",
    "repairDatabase", "replSetConfigure", "replSetGetConfig", "replSetGetStatus", "replSetHeartbeat", "replSetReconfig",
    "replSetResizeOplog", "replSetStateChange", "reshardCollection", "resync", "revokeRole", "revokePrivilegesFromRole",
    "revokeRolesFromRole", "revokeRolesFromUser", "rotateCertificates", "runAsLessPrivilegedUser", "runTenantMigration",
    "serverStatus", "setAuthenticationRestriction", "setClusterParameter", "setDefaultRWConcern",
    "setFeatureCompatibilityVersion", "setFreeMonitoring", "setParameter", "setUserWriteBlockMode", "shardCollection",
    "shardedDataDistribution", "shardingState", "shutdown", "splitChunk", "splitVector", "storageDetails", "top",
    "touch", "trafficRecord", "transitionFromDedicatedConfigServer", "transitionToDedicatedConfigServer", "unlock",
    "unshardCollection", "useTenant", "useUUID", "update", "updateRole", "updateUser", "validate", "viewRole",
    "viewUser", "applyOps", "setChangeStreamState", "getChangeStreamState", "pauseConsumer",
};
// clang-format on

class Actions {
 public:
  constexpr Actions() = default;
  // Names separated by spaces. A misspelt one does not compile.
  consteval Actions(const char* names) {
    for (std::string_view rest = names; !rest.empty();) {
      const std::string_view name = rest.substr(0, rest.find(' '));
      *this = *this | named(name).value();
      rest.remove_prefix(name.size() + (name.size() < rest.size() ? 1 : 0));
    }
  }

  static constexpr std::optional<Actions> named(std::string_view name) {
    if (name == "anyAction") return all();
    for (size_t at = 0; at < std::size(kActionNames); ++at) {
      if (kActionNames[at] == name) return only(at);
    }
    return std::nullopt;
  }

  constexpr Actions operator|(const Actions& other) const {
    return Actions(bits_[0] | other.bits_[0], bits_[1] | other.bits_[1], bits_[2] | other.bits_[2]);
  }
  constexpr Actions without(const Actions& other) const {
    return Actions(bits_[0] & ~other.bits_[0], bits_[1] & ~other.bits_[1], bits_[2] & ~other.bits_[2]);
  }
  constexpr bool empty() const { return (bits_[0] | bits_[1] | bits_[2]) == 0; }
  constexpr bool includes(const Actions& other) const { return other.without(*this).empty(); }

  std::vector<std::string_view> names() const {
    if (includes(all())) return {"anyAction"};
    std::vector<std::string_view> held;
    for (size_t at = 0; at < std::size(kActionNames); ++at) {
      if (includes(only(at)) && kActionNames[at] != "anyAction") held.push_back(kActionNames[at]);
    }
    return held;
  }

 private:
  constexpr Actions(uint64_t low, uint64_t middle, uint64_t high) : bits_{low, middle, high} {}
  static constexpr Actions all() { return Actions(~uint64_t{0}, ~uint64_t{0}, ~uint64_t{0}); }
  static constexpr Actions only(size_t at) {
    Actions one;
    one.bits_[at / 64] = uint64_t{1} << at % 64;
    return one;
  }

  std::array<uint64_t, 3> bits_{};
  static_assert(std::size(kActionNames) <= 3 * 64);
};

}  // namespace mayfly
