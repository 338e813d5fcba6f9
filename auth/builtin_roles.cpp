#include "auth/builtin_roles.hpp"

#include <algorithm>

namespace mayfly {
namespace {

using Kind = Resource::Kind;

constexpr Actions kRead =
    "changeStream collStats dbHash dbStats find killCursors listCollections listIndexes listSearchIndexes "
    "planCacheRead";
constexpr Actions kShape =
    "convertToCapped createCollection createIndex createSearchIndexes dropCollection "
    "updateSearchIndex";
constexpr Actions kReshape = kShape | "dropIndex dropSearchIndex renameCollectionSameDB";
constexpr Actions kModify = "insert remove update";
constexpr Actions kReadWrite =
    kRead | kReshape | kModify | "cleanupStructuredEncryptionData compactStructuredEncryptionData";
constexpr Actions kAdminister =
    kReshape |
    "analyze bypassDocumentValidation collMod collStats compact dbStats dropDatabase enableProfiler "
    "listCollections listIndexes listSearchIndexes planCacheIndexFilter planCacheRead planCacheWrite "
    "reIndex storageDetails validate";
constexpr Actions kAdministerUsers =
    "changeCustomData changePassword createRole createUser dropRole dropUser grantRole revokeRole "
    "setAuthenticationRestriction viewRole viewUser";
constexpr Actions kEnableSharding =
    "analyzeShardKey enableSharding moveCollection refineCollectionShardKey reshardCollection unshardCollection";
constexpr Actions kShard = kEnableSharding | "clearJumboFlag configureQueryAnalyzer moveChunk splitChunk splitVector";
constexpr Actions kMonitorData = "collStats dbStats getDatabaseVersion getShardVersion indexStats";
constexpr Actions kMonitor =
    "allCollectionStats connPoolStats getCmdLineOpts getDefaultRWConcern getLog getParameter getShardMap hostInfo "
    "inprog listClusterCatalog listDatabases listSampledQueries listSessions listShards netstat operationMetrics "
    "queryStatsRead queryStatsReadTransformed replSetGetConfig replSetGetStatus serverStatus shardedDataDistribution "
    "shardingState top useUUID";
constexpr Actions kManageHost =
    "applicationMessage auditConfigure compact connPoolSync dropConnections flushRouterConfig fsync "
    "invalidateUserCache killAnyCursor killAnySession killop logRotate oidcListKeys oidcRefreshKeys oidReset "
    "replSetResizeOplog resync rotateCertificates setParameter shutdown touch trafficRecord unlock";
constexpr Actions kManageCluster =
    "addShard appendOplogNote applicationMessage checkMetadataConsistency cleanupOrphaned flushRouterConfig "
    "getChangeStreamState getClusterParameter getDefaultRWConcern listSessions listShards querySettings removeShard "
    "replSetConfigure replSetGetConfig replSetGetStatus replSetStateChange resync runTenantMigration "
    "setChangeStreamState setClusterParameter setDefaultRWConcern setFeatureCompatibilityVersion "
    "transitionFromDedicatedConfigServer transitionToDedicatedConfigServer pauseConsumer";
constexpr Actions kRestore = kShape | "bypassDocumentValidation collMod insert";

class Granting {
 public:
  // An empty database stands for every one.
  Granting(Privileges& privileges, std::string_view database) : privileges_(privileges), database_(database) {}

  Granting everywhere() const { return {privileges_, ""}; }
  Granting in(std::string_view database) const { return {privileges_, database}; }
  // On the collections that are named, each "db.collection" with either part left empty for any.
  void on(std::initializer_list<std::string_view> names, Actions actions) const {
    for (const std::string_view name : names) {
      const Target target = Target::named(name);
      in(target.database).collection(target.collection, actions);
    }
  }
  void collection(std::string_view name, Actions actions) const {
    privileges_.add({Kind::Named, std::string(database_), std::string(name)}, actions);
  }
  void database(Actions actions) const { collection("", actions); }
  void cluster(Actions actions) const { privileges_.add({Kind::Cluster}, actions); }
  void anything(Actions actions) const { privileges_.add({Kind::Anything}, actions); }
  void buckets(Actions actions) const { privileges_.add({Kind::Buckets}, actions); }

 private:
  Privileges& privileges_;
  std::string_view database_;
};

void read(Granting grant) {
  grant.database(kRead);
  grant.collection("system.js", kRead);
}

void readWrite(Granting grant) {
  grant.database(kReadWrite);
  grant.collection("system.js", kReadWrite);
}

void dbAdmin(Granting grant) {
  grant.database(kAdminister | "configureQueryAnalyzer");
  grant.collection("system.profile", kRead | "convertToCapped createCollection dropCollection");
}

void userAdmin(Granting grant) { grant.database(kAdministerUsers); }

void dbOwner(Granting grant) {
  for (const auto part : {readWrite, dbAdmin, userAdmin}) part(grant);
}

void readAnyDatabase(Granting grant) {
  read(grant.everywhere());
  grant.cluster("listDatabases");
  grant.buckets(kRead);
}

void readWriteAnyDatabase(Granting grant) {
  readWrite(grant.everywhere());
  grant.cluster("listDatabases");
  grant.buckets(kReadWrite);
}

void dbAdminAnyDatabase(Granting grant) {
  dbAdmin(grant.everywhere());
  grant.cluster("listDatabases applyOps");
  grant.buckets(kAdminister);
}

void userAdminAnyDatabase(Granting grant) {
  grant.on({".", "local.", "config."}, kAdministerUsers);
  grant.on({"."}, "listCachedAndActiveUsers");
  grant.cluster("authSchemaUpgrade invalidateUserCache listDatabases viewUser");
  grant.on({"admin.system.users", "admin.system.roles"},
           kRead | "createIndex createSearchIndexes dropIndex dropSearchIndex");
  grant.on({".system.users", "admin.system.version", "admin.system.backup_users"}, kRead);
}

void clusterMonitor(Granting grant) {
  for (const std::string_view database : {"config", "local"}) read(grant.in(database));
  grant.cluster(kMonitor);
  grant.on({"config.", "local.", ".", "config.system.sessions"}, kMonitorData);
  grant.buckets(kMonitorData);
  grant.on({"local.system.replset", "local.replset.election", "local.replset.minvalid", ".system.profile"}, "find");
}

void hostManager(Granting grant) {
  grant.cluster(kManageHost);
  grant.on({"."}, "killCursors");
}

void clusterManager(Granting grant) {
  read(grant.in("config"));
  grant.cluster(kManageCluster);
  grant.on({".", "config.", "local."}, kShard);
  grant.buckets(kShard);
  grant.on({"config.", "local.", "local.replset.election", "local.replset.minvalid"}, kModify);
  grant.on({"local.system.replset", "local.system.healthlog"}, kRead);
  grant.anything("dbCheck");
}

void clusterAdmin(Granting grant) {
  for (const auto part : {clusterMonitor, hostManager, clusterManager}) part(grant);
  grant.on({"."}, "dropDatabase");
  grant.anything("exportCollection importCollection");
}

void searchCoordinator(Granting grant) {
  clusterMonitor(grant);
  readAnyDatabase(grant);
  grant.cluster("bypassDefaultMaxTimeMS issueDirectShardOperations");
  grant.on({"__mdb_internal_search."}, kReadWrite);
}

void queryableBackup(Granting grant) {
  grant.anything("collStats listCollections listIndexes listSearchIndexes");
  grant.cluster("getParameter listDatabases useUUID");
  grant.buckets("find");
  grant.on(
      {".", "config.", "local.", "local.replset.election", "local.replset.minvalid", ".system.js", ".system.users",
       ".system.profile", "admin.system.backup_users", "admin.system.roles", "admin.system.version", "config.settings"},
      "find");
}

void backup(Granting grant) {
  queryableBackup(grant);
  grant.cluster("appendOplogNote readBackupFile serverStatus setUserWriteBlockMode");
  grant.on({"config.settings"}, "insert update");
}

void restore(Granting grant) {
  grant.cluster("applyOps bypassWriteBlockingMode forceUUID getParameter setUserWriteBlockMode useUUID");
  grant.on({".", "local.", "config.", "local.system.replset", "local.replset.election", "local.replset.minvalid",
            ".system.js", ".system.users", "admin.system.backup_users", "admin.system.version"},
           kRestore);
  grant.buckets(kRestore);
  grant.anything("listCollections");
  grant.on({"."}, kAdministerUsers);
  grant.on({"admin.tempusers", "admin.temproles", "admin.system.version"}, "find");
  grant.on({".system.users"}, "find remove update");
  grant.on({"admin.system.roles"}, "createIndex");
  grant.on({".system.views"}, "dropCollection");
}

void root(Granting grant) {
  for (const auto part :
       {clusterAdmin, userAdminAnyDatabase, dbAdminAnyDatabase, readWriteAnyDatabase, backup, restore})
    part(grant);
  grant.cluster("bypassDefaultMaxTimeMS issueDirectShardOperations useTenant");
  grant.anything("validate");
  grant.on({"config.system.preimages"}, "find remove");
  grant.on({"config.system.change_collection"}, kModify | "find");
}

struct BuiltinRole {
  std::string_view name;
  void (*grant)(Granting);
  bool isInEveryDatabase = false;

  bool isIn(std::string_view database) const {
    return isInEveryDatabase ? database != kExternalDatabase : database == "admin";
  }
};

constexpr BuiltinRole kRoles[] = {
    {"read", read, true},
    {"readWrite", readWrite, true},
    {"dbAdmin", dbAdmin, true},
    {"userAdmin", userAdmin, true},
    {"dbOwner", dbOwner, true},
    {"enableSharding", [](Granting grant) { grant.on({"."}, kEnableSharding); }, true},
    {"readAnyDatabase", readAnyDatabase},
    {"readWriteAnyDatabase", readWriteAnyDatabase},
    {"dbAdminAnyDatabase", dbAdminAnyDatabase},
    {"userAdminAnyDatabase", userAdminAnyDatabase},
    {"clusterMonitor", clusterMonitor},
    {"hostManager", hostManager},
    {"clusterManager", clusterManager},
    {"clusterAdmin", clusterAdmin},
    {"searchCoordinator", searchCoordinator},
    {"directShardOperations", [](Granting grant) { grant.cluster("issueDirectShardOperations"); }},
    {"backup", backup},
    {"restore", restore},
    {"root", root},
    {"__queryableBackup", queryableBackup},
    {"__system", [](Granting grant) { grant.anything("anyAction"); }},
};

const BuiltinRole* findBuiltin(const AuthName& role) {
  const auto* found = std::ranges::find(kRoles, role.name, &BuiltinRole::name);
  return found != std::end(kRoles) && found->isIn(role.database) ? found : nullptr;
}

}  // namespace

bool isBuiltinRole(const AuthName& role) { return findBuiltin(role) != nullptr; }

AuthNames builtinRolesOf(std::string_view database) {
  AuthNames names;
  for (const BuiltinRole& role : kRoles) {
    if (role.isIn(database)) names.insert({std::string(database), std::string(role.name)});
  }
  return names;
}

void addBuiltinPrivileges(const AuthName& role, Privileges& privileges) {
  if (const BuiltinRole* builtin = findBuiltin(role)) builtin->grant({privileges, role.database});
}

}  // namespace mayfly
