#include "server/server.hpp"

#include "config/show.hpp"
#include "config/version.hpp"
#include "replication/dumper.hpp"
#include "server/dashboard/dashboard.hpp"
#include "server/fixtures/seed.hpp"
#include "server/housekeeper.hpp"
#include "server/logging/verbosity.hpp"
#include "server/memory/monitor.hpp"
#include "server/memory/write_pacer.hpp"
#include "server/net/network.hpp"
#include "server/node.hpp"
#include "server/process/startup.hpp"
#include "server/security/audit.hpp"
#include "server/security/provisioner.hpp"
#include "server/security/security.hpp"
#include "server/state/courtesy.hpp"
#include "server/state/meters.hpp"

namespace mayfly {
namespace {

Replica::Options replicationOptions(const Settings& settings, uint16_t port) {
  return {.setName = settings.replSet,
          .seeds = settings.seeds,
          .priorities = settings.priorities,
          .advertised = settings.advertise,
          .port = port,
          .release = std::string(mayflyVersion())};
}

void applyProfiling(Profiler& profiler, const Settings& settings) {
  profiler.slowMillis = settings.slowMillis;
  profiler.sampleRate = settings.slowSampleRate;
  if (settings.profile == "slowOp" || settings.profile == "1") profiler.setFirstLevel(1);
  if (settings.profile == "all" || settings.profile == "2") profiler.setFirstLevel(2);
}

}  // namespace

Server::Server(const Settings& settings, const Log& log)
    : security_(std::make_unique<Security>(settings)),
      audit_(settings.auditPath.empty() ? nullptr : std::make_unique<Audit>(settings.auditPath, log)),
      network_(std::make_unique<Network>(networkOptions(settings))) {
  Node::Options options{.storage = {size_t{settings.oplogSizeMegabytes} << 20},
                        .replication = replicationOptions(settings, network_->port()),
                        .standalone = settings.standalone,
                        .maxConnections = settings.maxConnections,
                        .commandLine = settings.commandLine,
                        .givenSettings = givenSettings(settings),
                        .memoryExempt = settings.memoryExempt};
  options.replication.credentials = security_->credentials();
  node_ = std::make_unique<Node>(std::move(options), log, *security_);
  node_->audit = audit_.get();
  if (settings.httpPort >= 0) meters_ = std::make_unique<Meters>();
  node_->meters = meters_.get();
  node_->parameters.maxMemory = settings.maxMemoryBytes;
  node_->parameters.memoryWarn = settings.memoryWarnPercent;
  node_->parameters.memoryReject = settings.memoryRejectPercent;
  for (const std::string& assignment : settings.parameters) {
    if (!isLogParameter(assignment.substr(0, assignment.find('=')))) node_->parameters.setFromText(assignment);
  }
  applyProfiling(node_->profiler, settings);
  if (!settings.dbPath.empty()) folder_ = std::make_unique<SnapshotFolder>(settings.dbPath);
  std::optional<SavedState> saved = folder_ ? folder_->load(restoreStoredSchema) : std::nullopt;
  if (saved) log.info(fmt::format("Loaded {}", folder_->file()));
  if (saved && !settings.seedFolder.empty()) log.info("--seed is passed over, since there is a snapshot file");
  if (!saved && !settings.seedFolder.empty()) {
    WritePacer pacer(*node_);
    saved = SavedState{loadSeed(settings.seedFolder, pacer, log)};
  }
  if (saved && saved->members["members"].isArray())
    security_->checkMemberCount(saved->members["members"].asArray().count());
  node_->replica.start(std::move(saved));
  if (!node_->replica.view()->config) security_->makeEarlyUsers(node_->parameters);
  if (!security_->provisioned().users.empty()) provisioner_ = std::make_unique<Provisioner>(*node_);
  if (folder_) {
    dumper_ = std::make_unique<Dumper>(
        *folder_, node_->replica, settings.dumpIntervalSeconds,
        [&log](std::string_view message) { log.error(LogTopic::Storage, message); },
        [courtesy = Courtesy(node_->counters)]() mutable { courtesy.giveWay(); });
    node_->dumper = dumper_.get();
  }
  housekeeper_ = std::make_unique<Housekeeper>(*node_);
  memoryMonitor_ = std::make_unique<MemoryMonitor>(*node_);
  if (meters_) {
    Dashboard::Options http{network_->boundAddresses(), static_cast<uint16_t>(settings.httpPort), settings.httpHosts};
    http.hostNames.insert(http.hostNames.end(), settings.bindIp.begin(), settings.bindIp.end());
    dashboard_ = std::make_unique<Dashboard>(*node_, http);
    log.info(fmt::format("The dashboard is at {}", dashboard_->url()));
  }
  network_->serve(*node_);

  log.info(fmt::format("Mayfly {} answers as MongoDB {} does, and keeps its data in memory only", mayflyVersion(),
                       kMongoVersion));
  if (!security_->isEnforced() && network_->reachesBeyondLoopback())
    log.startupWarning("Login is off, so anybody who can reach this port can read and change all data. See --auth.");
  if (!node_->replica.view()->config)
    log.info(fmt::format("Replica set {} needs replSetInitiate before it takes writes", settings.replSet));
}

Server::~Server() = default;

std::vector<std::string> Server::addresses() const { return network_->addresses(); }

void Server::shutDown() {
  ThreadRunner runner;
  Operation operation(runner);
  node_->replica.leave(operation);
  dashboard_.reset();
  network_.reset();
  provisioner_.reset();
  memoryMonitor_.reset();
  housekeeper_.reset();
  if (dumper_) dumper_->finish();
}

}  // namespace mayfly
