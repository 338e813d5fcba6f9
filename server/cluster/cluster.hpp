// Cluster: a replica set of child processes, and the faults that can be done to it. Members are known by their
// place, from 0. Failures throw a std::exception with a message for the user. For the main thread.
#pragma once

#include <deque>
#include <set>

#include "config/settings.hpp"
#include "replication/transport.hpp"
#include "server/cluster/member_process.hpp"
#include "server/security/security.hpp"

namespace mayfly {

class Cluster {
 public:
  struct Member {
    std::string host;
    pid_t pid = 0;
    // primary, secondary, syncing, paused, stopped or unreachable.
    std::string_view state;
    bool isPartitioned = false;
  };

  // `settings` is what `serverFlags` mean. Starts nothing yet.
  Cluster(size_t size, const Settings& settings, const std::vector<std::string>& serverFlags);

  size_t size() const { return processes_.size(); }
  const std::string& setName() const { return setName_; }
  std::string uri() const;
  std::vector<Member> members();
  // By place, by address, or as "primary" or "secondary".
  size_t find(const std::string& name);

  // Both return once the members answer.
  void startAll();
  void start(size_t member);
  // Each returns once the process has ended. The last is false unless all of them exited cleanly.
  void stop(size_t member);
  void kill(size_t member);
  bool stopAll();
  void pause(size_t member);
  void resume(size_t member);
  // Cuts these off from the others, though not from clients. None heals the set.
  void partition(std::set<size_t> members);
  // Until the members that run on the larger side of any partition are one primary and its secondaries.
  void awaitHealth();

 private:
  std::string hostOf(size_t member) const;
  bool canAnswer(size_t member) { return processes_[member].pid() != 0 && !processes_[member].isPaused(); }
  void requireRunning(size_t member);
  Answer ask(size_t member, const Document& command);
  void launch(size_t member);
  void awaitAnswer(size_t member);
  void applyPartition();

  const Settings settings_;
  const std::string setName_;
  const std::vector<std::string> sharedFlags_;
  std::deque<MemberProcess> processes_;
  std::set<size_t> cutOff_;
  // It logs in to the members as one of them.
  const Security security_{settings_};
  Transport transport_{security_.credentials()};
};

}  // namespace mayfly
