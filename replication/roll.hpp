// Roll: the numbers by which the Raft core knows members, and the way from a configuration to its member lists.
//
// Invariants:
// - This process is member 0, even before it knows its name. A number never changes hands.
// - A list's `details` hold the configuration that the operator wants. The list follows it a safe step at a time.
//
// For one thread.
#pragma once

#include <algorithm>
#include <deque>
#include <string>

#include "replication/raft/membership.hpp"
#include "replication/set_config.hpp"

namespace mayfly {

class Roll {
 public:
  static constexpr raft::MemberId kSelf = 0;

  // Empty until it is known.
  const std::string& self() const { return names_.front(); }
  void nameSelf(std::string name) { names_.front() = std::move(name); }
  // Throws once there are too many.
  raft::MemberId numberOf(std::string_view name);
  bool knows(std::string_view name) const { return std::ranges::find(names_, name) != names_.end(); }
  const std::string& nameOf(raft::MemberId member) const { return names_.at(member); }

  raft::Membership listOf(const SetConfig& config);
  // The lists that lead from `current` toward `wanted`, any of which may come next. None if it has arrived.
  std::vector<raft::Membership> stepsToward(const raft::Membership& current, const SetConfig& wanted);

  // A list as other processes and snapshot files see it. Decoding throws unless it is sound.
  Document encode(const raft::Membership& list) const;
  raft::Membership decode(DocView encoded);
  static SetConfig configOf(const raft::Membership& list) { return SetConfig(DocView(list.details.data())); }
  static SetConfig configOf(DocView encoded);

 private:
  std::deque<std::string> names_{""};
};

}  // namespace mayfly
