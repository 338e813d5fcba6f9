#include "tests/simulator/script.hpp"

namespace mayfly::raft {

Script::Script(Membership membership, Position file, size_t unmet)
    : node_(kScriptOptions, {process(0), file, std::move(membership), 1, {0, kCalendar}}) {
  for (MemberId peer = 1; peer + unmet < node_.membership().members.size(); ++peer) meet(peer);
}

MembershipRef Script::rosterOf(Membership membership) const {
  for (Member& member : membership.members) member.listed = process(member.id).incarnation;
  return std::make_shared<const Membership>(std::move(membership));
}

void Script::appendProposals() {
  while (node_.output().proposal) {
    node_.output().proposal.reset();
    node_.appendedProposal();
  }
}

void Script::deliver(const Message& message) {
  node_.output().clear();
  node_.receive(message);
  appendProposals();
}

void Script::wait(Millis duration) {
  node_.output().clear();
  for (const Millis end = now_ + duration; now_ < end; appendProposals()) {
    now_ = std::min(end, node_.deadline());
    node_.tick({now_, kCalendar + now_});
  }
}

void Script::meet(MemberId member) {
  hear(member, Probe{});
  hear(member, ProbeReply{lastSent<Probe>(member).nonce});
}

void Script::restart(MemberId member) {
  restartUnnoticed(member);
  // The node spaces its probes, and may just have sent one.
  for (hear(member, Probe{}); sent<Probe>(member).empty(); hear(member, Probe{})) {
    wait(1);
    if (!sent<Probe>(member).empty()) break;
  }
  hear(member, ProbeReply{lastSent<Probe>(member).nonce});
}

void Script::follow(MemberId leader, Position last, LogIndex commit) {
  hear(leader, last.term, Append{.previous = this->last(), .last = last, .opening = roster(), .commit = commit});
  REQUIRE(this->last() == last);
}

bool Script::grants(MemberId candidate, Term term, VoteRequest request) {
  hear(candidate, term, std::move(request));
  return lastSent<VoteReply>(candidate).granted;
}

std::optional<VoteRequest> Script::awaitCandidacy() {
  for (const Millis end = now_ + 3 * kElectionTimeout; now_ < end;) {
    wait(1);
    if (!sent<VoteRequest>(1).empty()) return lastSent<VoteRequest>(1);
  }
  return std::nullopt;
}

void Script::grant(std::initializer_list<MemberId> voters) {
  REQUIRE(std::holds_alternative<Candidate>(node_.role()));
  const VoteRequest request = std::get<Candidate>(node_.role()).request;
  for (const MemberId voter : voters) hear(voter, VoteReply{request.preVote, request.attempt, true});
}

void Script::found() {
  REQUIRE(awaitCandidacy());
  const MembershipRef everyone = roster();
  const auto peers = std::span(everyone->members).subspan(1);
  while (!leads()) {
    for (const Member& peer : peers) grant({peer.id});
  }
  for (const Member& peer : peers) accept(peer.id, last().index);
  REQUIRE(node_.isPrimary());
}

void Script::win() {
  REQUIRE(awaitCandidacy());
  grant({1});
  grant({1});
  REQUIRE(leads());
}

void Script::write(uint64_t entries, uint64_t bytesEach) {
  node_.output().clear();
  node_.appended(node_.term(), last().index + entries, entries * bytesEach);
}

void Script::acceptAll(std::initializer_list<MemberId> peers) {
  const LogIndex match = last().index;
  for (const MemberId peer : peers) accept(peer, match);
}

void Script::reject(MemberId from, Position last, Position commit, bool needsResync) {
  wait(kScriptOptions.heartbeat);
  hear(from, Rejected{lastSent<Append>(from).sequence, last, commit, needsResync});
}

Verdict Script::change(Membership next) {
  const Verdict verdict = node_.changeMembers(std::move(next));
  appendProposals();
  return verdict;
}

Verdict Script::transfer(MemberId successor) {
  const Verdict verdict = node_.transferLeadership(successor);
  appendProposals();
  return verdict;
}

}  // namespace mayfly::raft
