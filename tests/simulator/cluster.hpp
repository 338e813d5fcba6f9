// Cluster: the simulated machines, each with a snapshot file and at most one process, and the loop that runs them.
// It starts processes as docs/raft.md tells an operator to. For one thread.
#pragma once

#include <array>

#include "tests/simulator/host.hpp"

namespace mayfly::raft {

// Voters numbered from zero, none of them listed.
Membership seedOf(MemberId members);

// What a process is given to start with.
struct Provisions {
  // If there is one that names every member. A file that is not loaded is set aside for good.
  bool loadsFile = false;
  bool hasSeed = true;
  SkewedClock clock;
};

class Cluster {
 public:
  explicit Cluster(World& world) : world_(world) {}

  // Null while the member is down.
  Host* host(MemberId member) { return hosts_[member].get(); }
  // The one with the highest term, paused or not. Null if none leads.
  Host* leader();
  // The last one committed.
  const Membership& official() const { return *world_.history.tip()->membership; }

  void start(MemberId member, Provisions provisions);
  void crash(MemberId member) { hosts_[member].reset(); }
  void writeFile(MemberId member);
  void deleteFile(MemberId member) { files_[member] = nullptr; }

  // Runs the next event, unless there is none before `limit`.
  bool step(Millis limit);
  // Every member is ready and has committed the same log, under a primary that no voter is preferred to.
  bool hasConverged();

 private:
  World& world_;
  std::array<std::unique_ptr<Host>, kMaxMembers> hosts_;
  std::array<const Entry*, kMaxMembers> files_{};
};

}  // namespace mayfly::raft
