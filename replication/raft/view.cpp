#include "replication/raft/view.hpp"

namespace mayfly::raft {

const View::Peer* View::find(MemberId member) const {
  for (const Peer& peer : peers_) {
    if (peer.process.member == member) return &peer;
  }
  return nullptr;
}

View::Peer& View::entryFor(MemberId member) {
  const Peer* peer = find(member);
  return peer ? peers_[peer - peers_.data()] : peers_.emplace_back(Peer{.process = {member}});
}

Incarnation View::incarnationOf(MemberId member) const {
  const Peer* peer = find(member);
  return peer ? peer->process.incarnation : Incarnation{};
}

bool View::admit(const Process& sender, Millis now) {
  Peer& peer = entryFor(sender.member);
  if (peer.process != sender) return false;
  peer.heardAt = now;
  return true;
}

bool View::heardSince(MemberId member, Millis time) const {
  const Peer* peer = find(member);
  return peer && peer->process.incarnation && peer->heardAt >= time;
}

std::optional<uint64_t> View::startProbe(MemberId member, Millis now, Millis interval) {
  Peer& peer = entryFor(member);
  if (peer.lastNonce > 0 && now - peer.probedAt < interval) return std::nullopt;
  peer.probedAt = now;
  return ++peer.lastNonce;
}

bool View::learn(const Process& sender, uint64_t nonce, Millis now) {
  if (admit(sender, now)) return false;
  Peer& peer = entryFor(sender.member);
  if (nonce <= peer.nonceAtChange) return false;
  peer.process = sender;
  peer.nonceAtChange = peer.lastNonce;
  peer.heardAt = now;
  return true;
}

}  // namespace mayfly::raft
