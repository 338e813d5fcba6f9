// What a leader decides besides replication: the member list, its successor, and when a read is safe.
#include <algorithm>
#include <utility>

#include "core/error.hpp"
#include "replication/raft/node.hpp"

namespace mayfly::raft {

namespace {

// A handover stops writes for up to one timeout, so one that keeps failing must be rare.
constexpr Millis kTimeoutsBetweenPriorityHandovers = 6;

}  // namespace

void Node::becomeLeader(Ballot ballot, MembershipRef first) {
  forced_.reset();
  roleDeadline_ = now_.steady + options_.heartbeat;
  output_.won = ballot;
  role_ = Leader{.termStart = log_.last().index + 1};
  propose(std::get<Leader>(role_), std::move(first));
}

// The host picks the index, as its writers may have run ahead of this log.
void Node::propose(Leader& leader, MembershipRef entry) {
  MAYFLY_INVARIANT(!leader.proposal);
  leader.proposal = entry;
  output_.proposal = std::move(entry);
}

void Node::appendedProposal() {
  auto* leader = std::get_if<Leader>(&role_);
  MAYFLY_INVARIANT(leader && leader->proposal);
  log_.openSegment(term_, std::exchange(leader->proposal, nullptr));
  trackFollowers(*leader);
  advance(*leader);
}

// The last list is the previous change or this leader's first entry. Until it commits, a list two steps away from
// the next one could still elect a leader.
bool Node::mayChangeMembers(const Leader& leader) const {
  return !leader.proposal && !leader.handover && commit_ >= log_.lastSegment().first;
}

bool Node::isCaughtUp(const Leader& leader, const Process& process) const {
  const Progress* follower = leader.progressOf(process);
  if (!follower) return process == self_;
  return follower->match >= std::max(leader.recentCommit, log_.lastSegment().first) && !isSilent(process.member);
}

bool Node::canSucceed(const Leader& leader, const Process& process) const {
  const Progress* follower = leader.progressOf(process);
  return follower && !follower->isFrozen && isCaughtUp(leader, process);
}

void Node::resign() {
  if (std::holds_alternative<Leader>(role_)) becomeFollower();
}

// Each step follows from the list and the view alone, so a later leader finishes what this one starts.
void Node::relistIncarnations(Leader& leader) {
  if (!mayChangeMembers(leader)) return;
  const Member* chosen = nullptr;
  for (const Member& member : membership().members) {
    const Process running = inView(member.id);
    if (running == member.process() || !isCaughtUp(leader, running)) continue;
    // Additions go first, as each brings a vote back.
    if (!chosen || !member.listed) chosen = &member;
  }
  if (!chosen) return;
  auto next = std::make_shared<Membership>(membership());
  // Never a swap: that is two changes, and majorities before and after it need not overlap.
  next->find(chosen->id)->listed = chosen->listed ? Incarnation{} : inView(chosen->id).incarnation;
  propose(leader, std::move(next));
}

Verdict Node::changeMembers(Membership next) {
  auto* leader = std::get_if<Leader>(&role_);
  if (!leader) return Verdict::NotLeader;
  const Membership& current = membership();
  if (!next.isValid() || !next.find(self_.member)) return Verdict::Invalid;
  if (current.hasVote(self_.member) && !next.hasVote(self_.member)) return Verdict::Invalid;
  if (!mayChangeMembers(*leader)) return Verdict::Busy;
  if (!isSingleStep(current, next)) return Verdict::NotSingleStep;

  bool addsVoter = false;
  for (Member& member : next.members) {
    const Member* before = current.find(member.id);
    member.listed = before ? before->listed : Incarnation{};
    addsVoter = addsVoter || (member.votes && !current.hasVote(member.id));
  }
  const auto caughtUp = [&](const Process& process) { return isCaughtUp(*leader, process); };
  // A member that has not heard of the new voter could found a set without it, and lose what it acknowledged.
  if (addsVoter && !std::ranges::all_of(current.members, caughtUp, &Member::process)) return Verdict::MembersLag;
  if (!next.hasQuorum(caughtUp)) return Verdict::MembersLag;
  next.version = std::max(next.version, current.version + 1);
  propose(*leader, std::make_shared<const Membership>(std::move(next)));
  return Verdict::Started;
}

Verdict Node::transferLeadership(MemberId successor) {
  auto* leader = std::get_if<Leader>(&role_);
  if (!leader) return Verdict::NotLeader;
  if (successor == self_.member || !membership().hasVote(successor)) return Verdict::Invalid;
  if (!mayChangeMembers(*leader)) return Verdict::Busy;
  if (!canSucceed(*leader, membership().find(successor)->process())) return Verdict::MembersLag;
  leader->handover = Handover{successor, now_.steady + options_.electionTimeout};
  // An entry makes the host report its last writes and shut out more, so a handover loses none.
  propose(*leader, log_.lastSegment().membership);
  return Verdict::Started;
}

void Node::yieldToPriority(Leader& leader) {
  if (now_.steady < leader.nextPriorityHandover) return;
  const Member* best = membership().find(self_.member);
  for (const Member& member : membership().members) {
    if (member.preference() > best->preference() && canSucceed(leader, member.process())) best = &member;
  }
  if (best->id != self_.member && transferLeadership(best->id) == Verdict::Started) {
    leader.nextPriorityHandover = now_.steady + kTimeoutsBetweenPriorityHandovers * options_.electionTimeout;
  }
}

void Node::promptSuccessor(const Leader& leader) {
  // Waiting for the commit lets this leader answer the writes that wait for a majority.
  if (!leader.handover || leader.proposal || commit_ < log_.last().index) return;
  const Progress* successor = leader.progressOf(inView(leader.handover->successor));
  if (successor && successor->match == commit_) send(successor->process, StandNow{});
}

std::optional<ReadId> Node::requestRead() {
  // Before its first entry commits, a leader does not know how much has committed (Raft thesis, 6.4).
  if (!isPrimary()) return std::nullopt;
  auto& leader = std::get<Leader>(role_);
  const ReadId id = ++sequence_;
  leader.reads.push_back({id, commit_});
  for (Progress& follower : leader.followers) sendHeartbeat(follower);
  confirmReads(leader);
  return id;
}

// Only replies to appends sent after the request show that no other leader had taken over by then.
void Node::confirmReads(Leader& leader) {
  const auto waiting = std::ranges::find_if_not(
      leader.reads, [&](const Read& read) { return quorumReached(leader, &Progress::answered, read.id); });
  output_.confirmedReads.insert(output_.confirmedReads.end(), leader.reads.begin(), waiting);
  leader.reads.erase(leader.reads.begin(), waiting);
}

}  // namespace mayfly::raft
