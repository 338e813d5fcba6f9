#include "server/server.hpp"

#include <sstream>

#include "config/version.hpp"
#include "server/commands/admission.hpp"
#include "server/housekeeper.hpp"
#include "server/memory/monitor.hpp"
#include "server/net/network.hpp"
#include "server/node.hpp"

namespace mayfly {
namespace {

std::vector<std::string> hostsToBind(const Settings& settings) {
  std::vector<std::string> hosts;
  if (settings.bindIpAll) return hosts;
  std::istringstream list(settings.bindIp);
  for (std::string item; std::getline(list, item, ',');) {
    if (std::string host; std::istringstream(item) >> host) hosts.push_back(host);
  }
  if (hosts.empty()) throw std::runtime_error("--bind_ip names no address");
  return hosts;
}

}  // namespace

Server::Server(const Settings& settings, const Log& log)
    : network_(
          std::make_unique<Network>(Network::Options{hostsToBind(settings), settings.port, settings.maxConnections})) {
  Node::Options options{.storage = {size_t{settings.oplogSizeMegabytes} << 20},
                        .topology = {settings.replSet, settings.standalone, network_->port()},
                        .maxConnections = settings.maxConnections,
                        .commandLine = settings.commandLine,
                        .memoryExempt = parseExemptions(settings.memoryExempt)};
  node_ = std::make_unique<Node>(std::move(options), log);
  node_->parameters.maxMemory = settings.maxMemoryBytes;
  node_->parameters.memoryWarn = settings.memoryWarnPercent;
  node_->parameters.memoryReject = settings.memoryRejectPercent;
  for (const std::string& assignment : settings.parameters) node_->parameters.setFromText(assignment);
  housekeeper_ = std::make_unique<Housekeeper>(*node_);
  memoryMonitor_ = std::make_unique<MemoryMonitor>(*node_);
  network_->serve(*node_);

  log.info(fmt::format("Mayfly {} answers as MongoDB {} does, and keeps its data in memory only", mayflyVersion(),
                       kMongoVersion));
  if (!settings.replSet.empty())
    log.info(fmt::format("Replica set {} needs replSetInitiate before it takes writes", settings.replSet));
  std::string uris;
  for (const std::string& address : network_->addresses())
    uris += fmt::format("{}mongodb://{}/", uris.empty() ? "" : " and ", address);
  // Launchers wait for these words.
  log.info(fmt::format("Waiting for connections on {}", uris));
}

Server::~Server() = default;

}  // namespace mayfly
