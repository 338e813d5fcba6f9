#include "tests/simulator/cluster.hpp"

#include <algorithm>

namespace mayfly::raft {

Membership seedOf(MemberId members) {
  Membership seed{.version = 1};
  for (MemberId id = 0; id < members; ++id) seed.members.push_back({id});
  return seed;
}

Host* Cluster::leader() {
  Host* best = nullptr;
  for (const auto& host : hosts_) {
    if (!host || !std::holds_alternative<Leader>(host->node().role())) continue;
    if (!best || host->node().term() > best->node().term()) best = host.get();
  }
  return best;
}

void Cluster::start(MemberId member, Provisions provisions) {
  const bool belongs = official().find(member) != nullptr;
  const Entry*& file = files_[member];
  const auto isInFile = [&](const Member& other) { return file->membership->find(other.id) != nullptr; };
  if (file && !(provisions.loadsFile && belongs && std::ranges::all_of(official().members, isInFile))) file = nullptr;

  Membership membership;
  if (file) {
    membership = *file->membership;
    ++world_.tally["starts from a file"];
  } else if (belongs && provisions.hasSeed) {
    membership = official();
    for (Member& other : membership.members) other.listed = {};
  }
  hosts_[member] = std::make_unique<Host>(world_, member, provisions.clock, file ? file : world_.history.root(),
                                          std::move(membership));
}

void Cluster::writeFile(MemberId member) {
  const Entry* entry = hosts_[member]->committedEntry();
  if (entry != world_.history.root()) files_[member] = entry;
}

bool Cluster::step(Millis limit) {
  Network& network = world_.network;
  Millis time = network.nextArrival();
  Host* sleeper = nullptr;
  for (const auto& host : hosts_) {
    if (!host || host->wakeTime() >= time) continue;
    time = host->wakeTime();
    sleeper = host.get();
  }
  network.advanceTo(std::min(time, limit));
  if (time >= limit) return false;
  if (sleeper) {
    sleeper->wake();
    return true;
  }
  Packet packet = network.takeNext();
  Host* receiver = host(packet.message.to.member);
  if (receiver && receiver->isPaused()) {
    network.deliverAt(receiver->pausedUntil(), std::move(packet));
  } else if (receiver) {
    receiver->receive(packet);
  }
  return true;
}

bool Cluster::hasConverged() {
  const Host* primary = leader();
  if (!primary || !primary->node().acceptsWrites() || primary->lastEntry() != world_.history.tip()) return false;
  const double preference = official().find(primary->node().self().member)->preference();
  return std::ranges::all_of(official().members, [&](const Member& member) {
    const Host* peer = host(member.id);
    return peer && peer->node().isReady() && peer->isIdle() && peer->node().term() == primary->node().term() &&
           peer->committedEntry() == primary->lastEntry() && peer->lastEntry() == primary->lastEntry() &&
           member.preference() <= preference;
  });
}

}  // namespace mayfly::raft
