#include "tests/simulator/random_run.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "tests/simulator/cluster.hpp"

namespace mayfly::raft {

namespace {

constexpr Millis kHeartbeat = 20;
constexpr Millis kTimeout = 100;
constexpr int kFaults = 24;
constexpr Millis kTimeToConverge = 60 * kTimeout;
constexpr MemberId kSpares = 2;

// Each seed leaves out some kinds of trouble and stresses others: a run with all of them seldom gets anywhere.
struct Temper {
  MemberId members = 3;
  bool skewsClocks = false;
  Millis longestCalm = 0;
  Millis longestDowntime = 0;
  // Of striking just after an election, while the winner's first entries are on their way.
  int ambushPercent = 0;
  int compactPercent = 0;
  int filePercent = 0;
};

Temper drawTemper(uint64_t seed, Dice& dice) {
  return {.members = seed % 2 == 0 ? 3U : 5U,
          .skewsClocks = chance(dice, 50),
          .longestCalm = dice.between(1, 4) * kTimeout,
          .longestDowntime = dice.between(0, 3) * kTimeout,
          .ambushPercent = static_cast<int>(dice.between(0, 2)) * 40,
          .compactPercent = static_cast<int>(dice.between(0, 2)) * 10,
          .filePercent = static_cast<int>(dice.between(0, 2)) * 45};
}

Options drawOptions(Dice& dice) {
  return {.heartbeat = kHeartbeat,
          .electionTimeout = kTimeout,
          .batchBytes = uint64_t{64} << dice.between(0, 4),
          .windowBytes = uint64_t{128} << dice.between(0, 4),
          .windowChunks = uint64_t{1} << dice.between(0, 2),
          .uncommittedBytes = uint64_t{512} << dice.between(0, 3)};
}

Membership drawSeedList(MemberId members, Dice& dice) {
  Membership seed = seedOf(members);
  if (chance(dice, 30)) {
    for (Member& member : seed.members) member.priority = static_cast<double>(dice.between(0, 2));
  }
  return seed;
}

class RandomRun {
 public:
  RandomRun(uint64_t seed, Dice dice, Tally& tally)
      : temper_(drawTemper(seed, dice)),
        world_{dice.next(), drawOptions(dice), drawSeedList(temper_.members, dice), !temper_.skewsClocks, tally} {
    startAt_.fill(kNever);
  }

  void run(bool narrates) {
    world_.narrates = narrates;
    begin();
    std::array<int64_t, kEvents.size()> weights{};
    for (size_t kind = 0; kind < weights.size(); ++kind) weights[kind] = kEvents[kind].weight * roll(0, 2);
    // So that some fault is always possible.
    ++weights[0];
    std::partial_sum(weights.begin(), weights.end(), weights.begin());
    for (int faults = 0; faults < kFaults;) {
      serveClients(roll(0, temper_.longestCalm));
      const Event& event = kEvents[std::ranges::lower_bound(weights, roll(1, weights.back())) - weights.begin()];
      if ((this->*event.happen)() && event.isFault) ++faults;
    }
    world_.tally["faults"] += kFaults;
    heal();
  }

 private:
  struct Event {
    // Says whether it took effect.
    bool (RandomRun::*happen)();
    int weight;
    bool isFault;
  };

  int64_t roll(int64_t low, int64_t high) { return world_.dice.between(low, high); }
  bool maybe(int percent) { return chance(world_.dice, percent); }
  Millis now() const { return world_.network.now(); }
  MemberId machines() const { return temper_.members + kSpares; }
  Millis drawCalendarOffset() { return temper_.skewsClocks ? roll(-50, 50) * kTimeout : 0; }

  Host* awake(MemberId member) {
    Host* host = cluster_.host(member);
    return host && !host->isPaused() ? host : nullptr;
  }

  Host* awakeLeader() {
    const Host* leader = cluster_.leader();
    return leader ? awake(leader->node().self().member) : nullptr;
  }

  MemberId anyMember() {
    const auto& members = cluster_.official().members;
    return members[roll(0, std::ssize(members) - 1)].id;
  }

  MemberId victim() {
    const Host* leader = cluster_.leader();
    return leader && maybe(50) ? leader->node().self().member : anyMember();
  }

  void start(MemberId member, bool hasSeed) {
    const SkewedClock clock{temper_.skewsClocks ? roll(75, 130) : 100, drawCalendarOffset()};
    cluster_.start(member, {maybe(temper_.filePercent), hasSeed, clock});
    startAt_[member] = kNever;
  }

  bool step(Millis limit) {
    const bool stepped = cluster_.step(limit);
    // If the founder's calendar was behind, a process outside the new set holds a log that outranks the set's.
    const size_t era = world_.history.tip()->era;
    if (std::exchange(era_, era) != era && temper_.skewsClocks) stopRemovedMembers();
    return stepped;
  }

  void runFor(Millis duration) {
    for (const Millis end = now() + duration; step(end);) {
    }
  }

  void begin() {
    const bool seeded = maybe(70);
    for (MemberId member = 0; member < temper_.members; ++member) start(member, seeded);
    if (!seeded) cluster_.host(anyMember())->feed([&](Node& node) { node.initiate(cluster_.official()); });
    // Most runs have data to lose before the first fault.
    if (maybe(90)) serveClients(2 * kTimeout);
  }

  // Clients and housekeeping

  void serveClients(Millis duration) {
    uint64_t leaders = world_.history.leadersElected();
    for (Millis end = now() + duration; now() < end;) {
      const Millis nextVisit = now() + roll(1, 2 * kHeartbeat);
      while (step(std::min(nextVisit, end))) {
        if (world_.history.leadersElected() == leaders) continue;
        leaders = world_.history.leadersElected();
        if (maybe(temper_.ambushPercent)) end = now() + roll(0, 8);
      }
      startDueMachines();
      for (MemberId member = 0; member < machines(); ++member) {
        if (Host* host = awake(member)) visit(*host);
      }
    }
  }

  // Clients go to whoever claims to be primary, deposed or not.
  void visit(Host& host) {
    if (host.node().isPrimary()) {
      uint64_t& writes = world_.tally["writes"];
      for (int64_t count = roll(0, 4); count > 0 && host.write(roll(1, 100)); --count) ++writes;
      if (maybe(70)) host.reportWrites();
      if (maybe(25)) host.read();
    }
    if (maybe(temper_.compactPercent)) host.compact();
    if (maybe(temper_.filePercent / 9)) cluster_.writeFile(host.node().self().member);
  }

  void startDueMachines() {
    for (MemberId member = 0; member < machines(); ++member) {
      if (startAt_[member] <= now() && !(declaredStopped_[member] && isAnyForcing())) {
        declaredStopped_[member] = false;
        start(member, maybe(80));
      }
    }
  }

  // Faults

  void stop(MemberId member) {
    cluster_.crash(member);
    startAt_[member] = now() + roll(0, temper_.longestDowntime);
  }

  void reportBrokenLink(MemberId observer, MemberId peer) {
    if (Host* host = awake(observer)) host->feed([&](Node& node) { node.linkBroke(peer); });
  }

  bool kill(MemberId member) {
    if (!cluster_.host(member)) return false;
    if (maybe(temper_.filePercent / 3)) cluster_.writeFile(member);
    stop(member);
    // A killed process closes its connections; a machine that loses power does not.
    if (maybe(60)) {
      for (MemberId observer = 0; observer < machines(); ++observer) reportBrokenLink(observer, member);
    }
    return true;
  }

  bool crashOne() { return kill(victim()); }

  bool crashMany() {
    const int percent = maybe(30) ? 100 : 60;
    bool any = false;
    for (MemberId member = 0; member < machines(); ++member) any = (maybe(percent) && kill(member)) || any;
    return any;
  }

  bool isolate() {
    if (maybe(70)) world_.network.mend();
    const MemberId member = victim();
    const int64_t ways = roll(0, 3);
    for (MemberId other = 0; other < machines(); ++other) {
      if (ways != 0) world_.network.cut(member, other);
      if (ways != 1) world_.network.cut(other, member);
    }
    return true;
  }

  bool partition() {
    world_.network.mend();
    const std::bitset<kMaxMembers> side(world_.dice.next());
    const bool ragged = maybe(40);
    for (MemberId from = 0; from < machines(); ++from) {
      for (MemberId to = 0; to < machines(); ++to) {
        if (ragged ? maybe(30) : side[from] != side[to]) world_.network.cut(from, to);
      }
    }
    return true;
  }

  bool pause() {
    Host* host = awake(victim());
    if (host) host->pauseUntil(now() + roll(1, 5 * kTimeout));
    return host != nullptr;
  }

  bool breakLink() {
    const MemberId peer = victim();
    const MemberId observer = anyMember();
    reportBrokenLink(observer, peer);
    reportBrokenLink(peer, observer);
    return observer != peer;
  }

  bool changeWeather() {
    const auto percent = [&](int most) { return maybe(50) ? static_cast<int>(roll(1, most)) : 0; };
    world_.network.setWeather({roll(2, maybe(80) ? 10 : kTimeout / 2), percent(25), percent(20), percent(15)});
    return true;
  }

  bool stepCalendar() {
    Host* host = temper_.skewsClocks ? cluster_.host(anyMember()) : nullptr;
    if (host) host->setCalendarOffset(drawCalendarOffset());
    return host != nullptr;
  }

  // The operator

  bool mendNetwork() {
    world_.network.mend();
    if (maybe(50)) world_.network.setWeather({});
    return true;
  }

  bool transfer() {
    Host* leader = awakeLeader();
    if (!leader) return false;
    // As replSetStepDown does, with and without force.
    leader->feed([&](Node& node) {
      if (maybe(30)) node.freeze(roll(0, 1000));
      maybe(20) ? node.resign() : void(node.transferLeadership(anyMember()));
    });
    return true;
  }

  // Until now they have been left running, to disturb the set if they can.
  void stopRemovedMembers() {
    for (MemberId member = 0; member < machines(); ++member) {
      if (cluster_.official().find(member)) continue;
      cluster_.deleteFile(member);
      if (cluster_.host(member)) stop(member);
    }
  }

  bool changeMembers() {
    Host* leader = awakeLeader();
    if (!leader || !cluster_.official().find(leader->node().self().member)) return false;
    Membership next = leader->node().membership();
    const auto learner = std::ranges::find(next.members, false, &Member::votes);
    const auto id = learner != next.members.end() && maybe(60) ? learner->id : MemberId(roll(0, machines() - 1));
    Member* member = next.find(id);
    if (!member) {
      next.members.push_back({.id = id, .votes = false});
      if (!cluster_.host(id)) startAt_[id] = now();
    } else if (maybe(20)) {
      member->priority = static_cast<double>(roll(0, 3));
    } else if (!member->votes && maybe(40)) {
      std::erase(next.members, Member(*member));
    } else {
      member->votes = !member->votes;
      if (member->votes) stopRemovedMembers();
    }
    leader->feed([&](Node& node) { node.changeMembers(std::move(next)); });
    return true;
  }

  bool isAnyForcing() {
    for (MemberId member = 0; member < machines(); ++member) {
      const Host* host = cluster_.host(member);
      const auto* candidate = host ? std::get_if<Candidate>(&host->node().role()) : nullptr;
      if ((host && host->node().isForcing()) || (candidate && candidate->request.ballot == Ballot::Forced)) return true;
    }
    return false;
  }

  bool forceFounding() {
    if (isAnyForcing()) return false;
    if (maybe(50)) crashMany();
    Membership remaining = cluster_.official();
    const auto dropped = std::erase_if(remaining.members, [&](const Member& one) { return !cluster_.host(one.id); });
    if (dropped == 0 || !remaining.isValid()) return false;
    stopRemovedMembers();
    for (MemberId member = 0; member < machines(); ++member) {
      declaredStopped_[member] = !remaining.find(member);
      if (Host* host = awake(member)) host->feed([&](Node& node) { node.forceFounding(remaining); });
    }
    return true;
  }

  // Once faults stop

  // With every log gone, only the seed lists say who belongs, and the operator has to make them agree.
  void correctSeeds() {
    const Membership& official = cluster_.official();
    for (const Member& member : official.members) {
      const Host* host = cluster_.host(member.id);
      if (!host || host->lastEntry() != world_.history.root()) return;
    }
    for (const Member& member : official.members) {
      if (!cluster_.host(member.id)->node().membership().namesSameMembers(official)) start(member.id, true);
    }
  }

  void awaitConvergence() {
    for (const Millis end = now() + kTimeToConverge; !cluster_.hasConverged(); runFor(kHeartbeat)) {
      demand(now() < end, "the set converges once faults stop");
      startDueMachines();
      correctSeeds();
    }
  }

  void heal() {
    world_.network.mend();
    world_.network.setWeather({});
    for (MemberId member = 0; member < machines(); ++member) {
      if (!cluster_.host(member)) startAt_[member] = std::min(startAt_[member], now());
    }
    // A straggler or a pause can still cause an election, and with it the loss of an uncommitted write.
    for (int attempt = 0; attempt < 3; ++attempt) {
      awaitConvergence();
      Host* primary = awakeLeader();
      const Entry* entry = primary ? primary->write(1) : nullptr;
      runFor(primary ? kHeartbeat : 5 * kTimeout);
      awaitConvergence();
      if (entry && entry->committed) return;
    }
    demand(false, "a healed set commits writes");
  }

  static constexpr auto kEvents = std::to_array<Event>({
      {&RandomRun::isolate, 6, true},
      {&RandomRun::partition, 4, true},
      {&RandomRun::crashOne, 6, true},
      {&RandomRun::crashMany, 1, true},
      {&RandomRun::pause, 3, true},
      {&RandomRun::breakLink, 2, true},
      {&RandomRun::changeWeather, 3, true},
      {&RandomRun::stepCalendar, 1, true},
      {&RandomRun::mendNetwork, 8, false},
      {&RandomRun::transfer, 2, false},
      {&RandomRun::changeMembers, 8, false},
      {&RandomRun::forceFounding, 1, false},
  });

  Temper temper_;
  World world_;
  Cluster cluster_{world_};
  std::array<Millis, kMaxMembers> startAt_{};
  size_t era_ = 0;
  // Left out of a forced founding, and so kept down while one may still win.
  std::bitset<kMaxMembers> declaredStopped_;
};

}  // namespace

void runSeed(uint64_t seed, Tally& tally, bool narrates) { RandomRun(seed, Dice(seed), tally).run(narrates); }

}  // namespace mayfly::raft
