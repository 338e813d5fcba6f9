#include "tests/simulator/history.hpp"

#include <algorithm>

namespace mayfly::raft {

namespace {

bool descendsFrom(const Entry* entry, const Entry* ancestor) {
  while (entry->position.index > ancestor->position.index) entry = entry->parent;
  return entry == ancestor;
}

}  // namespace

History::History(Membership seed, bool calendarsAgree, Tally& tally)
    : calendarsAgree_(calendarsAgree),
      tally_(tally),
      memberships_{std::make_shared<const Membership>(std::move(seed))},
      entries_{Entry{.membership = memberships_.front().get(), .committed = true}},
      tip_(root()),
      guardians_(root()->membership) {}

const Entry* History::write(const Entry* parent, Term term, size_t era, MembershipRef opening) {
  const Membership* membership = opening ? memberships_.emplace_back(std::move(opening)).get() : parent->membership;
  return &entries_.emplace_back(Entry{parent, {term, parent->position.index + 1}, membership, era});
}

const Replica* History::find(const Process& process) const {
  const auto found = std::ranges::find(running_, process, [](const Replica* replica) { return replica->node.self(); });
  return found == running_.end() ? nullptr : *found;
}

// The checkers count for themselves, so that a fault in the core's quorum cannot excuse itself.
bool History::majorityIsWiped() const {
  const auto isWiped = [&](const Member& member) { return member.votes && !find(member.process()); };
  const auto& members = guardians_->members;
  return 2 * std::ranges::count_if(members, isWiped) > std::ranges::count(members, true, &Member::votes);
}

size_t History::checkWinner(const Replica& winner, Ballot ballot) {
  size_t era = winner.entries.back()->era;
  if (ballot == Ballot::Founding || ballot == Ballot::Forced) {
    era = foundedAfterLoss_.size();
    foundedAfterLoss_.push_back(majorityIsWiped());
    ++tally_[ballot == Ballot::Forced ? "forced foundings" : "foundings"];
  } else {
    ++tally_[ballot == Ballot::Handover ? "handovers" : "elections"];
  }
  const Reign reign{winner.node.self(), winner.node.term(), foundedAfterLoss_.size()};
  for (const Reign& earlier : leaders_) {
    // A term can come round again only in a founding by members that have all forgotten it.
    demand(earlier.term != reign.term || (earlier.foundings < reign.foundings && !find(earlier.leader)),
           "a term has one leader");
  }
  leaders_.push_back(reign);
  // Late votes can still win a term that has been superseded.
  demand(winner.holds(tip_) || reign.term < tip_->position.term || mayLoseWrites(era),
         "a new leader holds every committed entry");
  return era;
}

void History::checkCommit(const Replica& leader) {
  const Entry* entry = leader.entries[leader.node.commitIndex()];
  if (descendsFrom(tip_, entry)) return;
  if (!descendsFrom(entry, tip_)) {
    demand(entry->era >= tip_->era, "an old history acknowledges nothing after a founding");
    demand(mayLoseWrites(entry->era), "a committed entry is lost only if a majority was wiped");
    ++tally_["foundings that lost writes"];
  }
  demand(!calendarsAgree_ || entry->position.term >= tip_->position.term, "terms rise if the calendars agree");
  if (entry->membership->version > tip_->membership->version) ++tally_["member changes"];
  tip_ = entry;
  guardians_ = leader.entries.back()->membership;
  for (; !entry->committed; entry = entry->parent) entry->committed = true;
  checkNoRivalCanWin();
}

// Finds a premature commit at once, without waiting for the faults that would lose it.
void History::checkNoRivalCanWin() const {
  for (const Replica* rival : running_) {
    if (rival->holds(tip_)) continue;
    const auto wouldGrant = [&](const Member& member) {
      const Replica* voter = member.votes ? find(member.process()) : nullptr;
      return voter && voter->node.log().last() <= rival->node.log().last();
    };
    const auto& members = rival->node.membership().members;
    demand(2 * std::ranges::count_if(members, wouldGrant) <= std::ranges::count(members, true, &Member::votes),
           "no process that lacks a committed entry can win an election");
  }
}

}  // namespace mayfly::raft
