// Output: the work that one input leaves for the host. For the thread of its Node.
//
// Invariant: the host does all of it, in the order of the fields, before the next input. Replies in `messages`
// vouch for the changes above them.
#pragma once

#include <optional>
#include <vector>

#include "replication/raft/roles.hpp"

namespace mayfly::raft {

// What a resync will send: the data as of `snapshot`, which has committed, then the entries up to `last`.
struct Pin {
  ResyncId resync = 0;
  LogIndex snapshot = 0;
  LogIndex last = 0;
};

struct Output {
  // Stop taking writes, and fail the reads and write concerns that wait. Comes with `truncateAfter`, which drops
  // any writes that the core has not been told of.
  bool steppedDown = false;
  // Undo every later entry.
  std::optional<LogIndex> truncateAfter;
  // Append and apply the received message's entries from this one on.
  std::optional<LogIndex> appendFrom;
  // Free the staged chunks.
  bool discardStaged = false;
  // Keep the received chunk aside. Chunks are staged once each, in order.
  bool stageChunk = false;
  // Replace data and log with the staged chunks, in one step.
  bool installStaged = false;
  // This process now leads. Comes with a proposal.
  std::optional<Ballot> won;
  // Keep these for sending, and answer each with Node::pinned, now or later.
  std::vector<Pin> pins;
  std::vector<ResyncId> unpins;
  std::vector<Message> messages;
  std::vector<Read> confirmedReads;
  // Under the writer lock: report any writes with Node::appended, append an entry that holds this, call
  // Node::appendedProposal, and let writers in again only if Node::acceptsWrites.
  MembershipRef proposal;

  // Keeps the vectors' memory.
  void clear() {
    steppedDown = discardStaged = stageChunk = installStaged = false;
    truncateAfter = appendFrom = std::nullopt;
    won.reset();
    pins.clear();
    unpins.clear();
    messages.clear();
    confirmedReads.clear();
    proposal.reset();
  }
};

}  // namespace mayfly::raft
