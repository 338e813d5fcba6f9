// Membership: the configured members, the incarnation listed for each, and what makes a quorum of them.
//
// Invariants:
// - A member appears once, so at most one of its incarnations is listed.
// - One that is in a log or a message is immutable, and usable on any thread.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "replication/raft/types.hpp"

namespace mayfly::raft {

struct Member {
  MemberId id = 0;
  bool votes = true;
  double priority = 1;
  // None between the removal of one incarnation and the addition of the next.
  Incarnation listed;

  Process process() const { return {id, listed}; }
  // How much it is wanted as leader: any voter more than a member without a vote.
  double preference() const { return votes ? priority : -1; }
  bool operator==(const Member&) const = default;
};

struct Membership {
  // Raised by an operator's change, and not by a change of incarnation.
  int64_t version = 0;
  std::vector<Member> members;
  // The rest of the configuration (names, tags), which only the host reads.
  std::string details;

  const Member* find(MemberId id) const;
  Member* find(MemberId id);
  bool lists(const Process& process) const;
  bool listsAsVoter(const Process& process) const;
  bool hasVote(MemberId id) const;
  bool namesSameMembers(const Membership& other) const;
  // At least one voter, no member twice and no negative priority.
  bool isValid() const;
  // A majority of the configured voters, however few are listed: a majority of a shortened list can miss a
  // founder's majority.
  size_t quorum() const;

  template <typename Agrees>
  bool hasQuorum(Agrees agrees) const {
    size_t count = 0;
    for (const Member& member : members) {
      if (member.votes && member.listed && agrees(member.process())) ++count;
    }
    return count >= quorum();
  }

  bool operator==(const Membership&) const = default;
};

using MembershipRef = std::shared_ptr<const Membership>;

// Whether an operator may go from one to the other in one entry: at most one member gains or loses its vote, and
// members join and leave without one.
bool isSingleStep(const Membership& from, const Membership& to);

}  // namespace mayfly::raft
