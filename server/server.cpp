#include "server/server.hpp"

#include <boost/algorithm/string/trim.hpp>
#include <charconv>
#include <sstream>

#include "config/version.hpp"
#include "replication/dumper.hpp"
#include "server/commands/admission.hpp"
#include "server/housekeeper.hpp"
#include "server/memory/monitor.hpp"
#include "server/net/network.hpp"
#include "server/node.hpp"

namespace mayfly {
namespace {

std::vector<std::string> splitAtCommas(const std::string& text) {
  std::vector<std::string> words;
  std::istringstream list(text);
  for (std::string item; std::getline(list, item, ',');) {
    if (std::string trimmed = boost::algorithm::trim_copy(item); !trimmed.empty()) words.push_back(std::move(trimmed));
  }
  return words;
}

std::vector<std::string> hostsToBind(const Settings& settings) {
  if (settings.bindIpAll) return {};
  std::vector<std::string> hosts = splitAtCommas(settings.bindIp);
  if (hosts.empty()) throw std::runtime_error("--bind_ip names no address");
  return hosts;
}

Replica::Options replicationOptions(const Settings& settings, uint16_t port) {
  Replica::Options options{.setName = settings.replSet,
                           .seeds = splitAtCommas(settings.seeds),
                           .advertised = settings.advertise,
                           .port = port,
                           .release = std::string(mayflyVersion())};
  for (const std::string& text : splitAtCommas(settings.priorities)) {
    const auto [end, error] =
        std::from_chars(text.data(), text.data() + text.size(), options.priorities.emplace_back());
    if (error != std::errc() || end != text.data() + text.size())
      throw std::runtime_error(fmt::format("--rs-priorities: '{}' is not a number", text));
  }
  if (!options.priorities.empty() && options.priorities.size() != options.seeds.size()) {
    throw std::runtime_error(fmt::format("--rs-priorities has {} numbers, but --rs-seed has {} members",
                                         options.priorities.size(), options.seeds.size()));
  }
  return options;
}

}  // namespace

Server::Server(const Settings& settings, const Log& log)
    : network_(
          std::make_unique<Network>(Network::Options{hostsToBind(settings), settings.port, settings.maxConnections})) {
  Node::Options options{.storage = {size_t{settings.oplogSizeMegabytes} << 20},
                        .replication = replicationOptions(settings, network_->port()),
                        .standalone = settings.standalone,
                        .maxConnections = settings.maxConnections,
                        .commandLine = settings.commandLine,
                        .memoryExempt = parseExemptions(settings.memoryExempt)};
  node_ = std::make_unique<Node>(std::move(options), log);
  node_->parameters.maxMemory = settings.maxMemoryBytes;
  node_->parameters.memoryWarn = settings.memoryWarnPercent;
  node_->parameters.memoryReject = settings.memoryRejectPercent;
  for (const std::string& assignment : settings.parameters) node_->parameters.setFromText(assignment);
  if (!settings.dbPath.empty()) folder_ = std::make_unique<SnapshotFolder>(settings.dbPath);
  std::optional<SavedState> saved = folder_ ? folder_->load(restoreStoredSchema) : std::nullopt;
  if (saved) log.info(fmt::format("Loaded {}", folder_->file()));
  node_->replica.start(std::move(saved));
  if (folder_) {
    dumper_ = std::make_unique<Dumper>(*folder_, node_->replica, settings.dumpIntervalSeconds,
                                       [&log](std::string_view message) { log.warn(message); });
    node_->dumper = dumper_.get();
  }
  housekeeper_ = std::make_unique<Housekeeper>(*node_);
  memoryMonitor_ = std::make_unique<MemoryMonitor>(*node_);
  network_->serve(*node_);

  log.info(fmt::format("Mayfly {} answers as MongoDB {} does, and keeps its data in memory only", mayflyVersion(),
                       kMongoVersion));
  if (!node_->replica.view()->config)
    log.info(fmt::format("Replica set {} needs replSetInitiate before it takes writes", settings.replSet));
  std::string uris;
  for (const std::string& address : network_->addresses())
    uris += fmt::format("{}mongodb://{}/", uris.empty() ? "" : " and ", address);
  // Launchers wait for these words.
  log.info(fmt::format("Waiting for connections on {}", uris));
}

Server::~Server() = default;

void Server::shutDown() {
  ThreadRunner runner;
  Operation operation(runner);
  node_->replica.leave(operation);
  network_.reset();
  memoryMonitor_.reset();
  housekeeper_.reset();
  if (dumper_) dumper_->finish();
}

}  // namespace mayfly
