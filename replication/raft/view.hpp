// View: the incarnation that this process believes each peer to be running, and when to ask again.
//
// Invariant: an entry never goes back to an earlier incarnation. It changes only on the reply to a probe sent since
// its last change, and whoever answered that probe was running after the previous incarnation had answered.
//
// For one thread.
#pragma once

#include <optional>
#include <vector>

#include "replication/raft/types.hpp"

namespace mayfly::raft {

class View {
 public:
  // None for a peer that has never answered.
  Incarnation incarnationOf(MemberId member) const;
  // Whether the sender is in the view. If so, it has been heard.
  bool admit(const Process& sender, Millis now);
  bool heardSince(MemberId member, Millis time) const;
  // The nonce for a probe, unless the previous one is less than `interval` old.
  std::optional<uint64_t> startProbe(MemberId member, Millis now, Millis interval);
  // Takes a probe's reply, and says whether that changed the view.
  bool learn(const Process& sender, uint64_t nonce, Millis now);

 private:
  struct Peer {
    Process process;
    uint64_t lastNonce = 0;
    uint64_t nonceAtChange = 0;
    Millis heardAt = 0;
    Millis probedAt = 0;
  };

  const Peer* find(MemberId member) const;
  Peer& entryFor(MemberId member);

  std::vector<Peer> peers_;
};

}  // namespace mayfly::raft
