// Peers: what the other members have said of themselves, and why one cannot be reached. Raft depends on none of it.
// For one thread.
#pragma once

#include <map>

#include "core/clock.hpp"
#include "replication/set_view.hpp"

namespace mayfly {

class Peers {
 public:
  void noteReport(const std::string& peer, MemberReport report);
  void noteSilence(const std::string& peer) { peers_[peer].silentFrom = {}; }
  // Empty for a success. Says whether that is news.
  bool noteDial(const std::string& peer, const std::string& failure);

  MemberStatus statusOf(const std::string& peer) const;
  // The newest format that this process and all of these can read. One that has not reported may be of any release.
  int64_t commonFormat(const SetConfig& config, std::string_view self) const;
  bool isAnyUnderPressure(const SetConfig& config) const;

 private:
  struct Peer {
    MemberStatus status;
    Instant silentFrom;
  };

  std::map<std::string, Peer, std::less<>> peers_;
};

}  // namespace mayfly
