// History: every entry that any leader has written, and the checkers that need to see the whole set at once.
//
// Invariant: entries form a tree and never move, so two logs that end in the same Entry hold the same data.
//
// For one thread.
#pragma once

#include <deque>
#include <map>
#include <stdexcept>

#include "replication/raft/node.hpp"

namespace mayfly::raft {

// Ends the run unless the guarantee holds.
inline void demand(bool holds, const char* guarantee) {
  if (!holds) throw std::logic_error(guarantee);
}

// How often the runs reached each event.
using Tally = std::map<std::string_view, uint64_t>;

struct Entry {
  const Entry* parent = nullptr;
  Position position;
  // The one in force.
  const Membership* membership = nullptr;
  // Numbers the last founding in its ancestry.
  size_t era = 0;
  mutable bool committed = false;
};

// What the checkers see of a running process.
struct Replica {
  Node node;
  // By index, and whole: those up to the log's start stand for the data.
  std::vector<const Entry*> entries;

  bool holds(const Entry* entry) const {
    return entry->position.index < entries.size() && entries[entry->position.index] == entry;
  }
};

class History {
 public:
  History(Membership seed, bool calendarsAgree, Tally& tally);

  const Entry* root() const { return &entries_.front(); }
  // The newest committed entry.
  const Entry* tip() const { return tip_; }
  uint64_t leadersElected() const { return leaders_.size(); }

  void started(const Replica& replica) { running_.push_back(&replica); }
  void stopped(const Replica& replica) { std::erase(running_, &replica); }
  // Takes the membership that it opens a segment with, if any.
  const Entry* write(const Entry* parent, Term term, size_t era, MembershipRef opening);
  // Returns the era of the winner's entries.
  size_t checkWinner(const Replica& winner, Ballot ballot);
  void checkCommit(const Replica& leader);

 private:
  struct Reign {
    Process leader;
    Term term{};
    size_t foundings = 0;
  };

  const Replica* find(const Process& process) const;
  bool majorityIsWiped() const;
  bool mayLoseWrites(size_t era) const { return era > tip_->era && foundedAfterLoss_[era]; }
  void checkNoRivalCanWin() const;

  bool calendarsAgree_;
  Tally& tally_;
  std::vector<MembershipRef> memberships_;
  std::deque<Entry> entries_;
  const Entry* tip_;
  // The list whose quorum committed the tip.
  const Membership* guardians_;
  // By era: whether a majority of the guardians was wiped when it was founded.
  std::vector<bool> foundedAfterLoss_{false};
  std::vector<Reign> leaders_;
  std::vector<const Replica*> running_;
};

}  // namespace mayfly::raft
