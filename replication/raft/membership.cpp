#include "replication/raft/membership.hpp"

#include <algorithm>

namespace mayfly::raft {

namespace {

template <typename Members>
auto* findIn(Members& members, MemberId id) {
  const auto found = std::ranges::find(members, id, &Member::id);
  return found == members.end() ? nullptr : &*found;
}

}  // namespace

const Member* Membership::find(MemberId id) const { return findIn(members, id); }

Member* Membership::find(MemberId id) { return findIn(members, id); }

bool Membership::lists(const Process& process) const {
  const Member* member = find(process.member);
  return member && member->listed == process.incarnation;
}

bool Membership::listsAsVoter(const Process& process) const { return lists(process) && hasVote(process.member); }

bool Membership::hasVote(MemberId id) const {
  const Member* member = find(id);
  return member && member->votes;
}

bool Membership::namesSameMembers(const Membership& other) const {
  return std::ranges::is_permutation(members, other.members, {}, &Member::id, &Member::id);
}

bool Membership::isValid() const {
  const auto isSound = [&](const Member& member) { return find(member.id) == &member && member.priority >= 0; };
  return std::ranges::any_of(members, &Member::votes) && std::ranges::all_of(members, isSound);
}

size_t Membership::quorum() const { return std::ranges::count(members, true, &Member::votes) / 2 + 1; }

bool isSingleStep(const Membership& from, const Membership& to) {
  // A founding asks only the members that its candidate's log names. A log that lags, or holds a removal that never
  // commits, must still name every voter.
  const auto namesVotersOf = [](const Membership& one, const Membership& other) {
    return std::ranges::all_of(other.members,
                               [&](const Member& member) { return !member.votes || one.find(member.id); });
  };
  // Majorities of two lists overlap only if the lists differ by one voter (Raft thesis, 4.1).
  const auto changesVote = [&](const Member& member) { return member.votes != from.hasVote(member.id); };
  return namesVotersOf(from, to) && namesVotersOf(to, from) && std::ranges::count_if(to.members, changesVote) <= 1;
}

}  // namespace mayfly::raft
