// Broker: what this member knows of its consumers and of message collections. Usable on any thread.
#pragma once

#include <atomic>

#include "server/broker/consumers.hpp"

namespace mayfly {

class Engine;
class Snapshot;

class Broker {
 public:
  explicit Broker(Engine& engine) : engine_(engine) {}

  Consumers& consumers() { return consumers_; }
  // The latest snapshot has counted the expiries of all entries up to here.
  LogIndex countedThrough() const { return countedThrough_.load(); }
  // Called by the housekeeper, several times a second.
  void sweep(Operation& operation, bool isPrimary);

 private:
  void storeExpiries(const Snapshot& data, LogIndex last, Operation& operation);
  void forgetAbandonedCollections(const Snapshot& data, Operation& operation);

  Engine& engine_;
  Consumers consumers_;
  std::atomic<LogIndex> countedThrough_{0};
};

}  // namespace mayfly
