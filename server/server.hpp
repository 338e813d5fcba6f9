// Server: one running node with its network. It serves from construction to destruction.
#pragma once

#include <memory>

#include "config/settings.hpp"
#include "server/log.hpp"

namespace mayfly {

class Audit;
class Dashboard;
class Dumper;
class Housekeeper;
class MemoryMonitor;
class Meters;
class Network;
class Provisioner;
class Security;
class SnapshotFolder;
struct Node;

class Server {
 public:
  // Throws a std::exception, with a message for the user, if it cannot start.
  Server(const Settings& settings, const Log& log);
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server();

  // Each as host:port.
  std::vector<std::string> addresses() const;
  // Hands over if it is primary, stops serving, and writes the snapshot file. Throws if that fails.
  void shutDown();

 private:
  std::unique_ptr<Security> security_;
  std::unique_ptr<Audit> audit_;
  std::unique_ptr<Meters> meters_;
  std::unique_ptr<Node> node_;
  std::unique_ptr<SnapshotFolder> folder_;
  std::unique_ptr<Dumper> dumper_;
  std::unique_ptr<Housekeeper> housekeeper_;
  std::unique_ptr<MemoryMonitor> memoryMonitor_;
  std::unique_ptr<Provisioner> provisioner_;
  std::unique_ptr<Network> network_;
  std::unique_ptr<Dashboard> dashboard_;
};

}  // namespace mayfly
