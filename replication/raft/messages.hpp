// What processes say to each other. A message names entries and chunks; the host adds their payloads on the way out.
// Any may be lost, delayed, repeated or reordered, but not altered. Plain values, usable on any thread.
#pragma once

#include <variant>

#include "replication/raft/log.hpp"

namespace mayfly::raft {

// Asks whichever incarnation is running to show itself.
struct Probe {
  uint64_t nonce = 0;
};

struct ProbeReply {
  uint64_t nonce = 0;
};

enum class Ballot : uint8_t {
  Ordinary,
  Handover,  // the leader asked for it, so hearing the leader is no reason to refuse
  Founding,
  Forced,  // a founding without the members that an operator has declared stopped
};

struct VoteRequest {
  Ballot ballot = Ballot::Ordinary;
  bool preVote = false;
  uint64_t attempt = 0;
  Position last;
  // For a founding: every member, with the incarnation that has to grant.
  MembershipRef roster;
};

struct VoteReply {
  bool preVote = false;
  uint64_t attempt = 0;
  bool granted = false;
};

// The entries after `previous` up to `last`, all from one segment. A heartbeat has none.
struct Append {
  // Rises with each append that a process sends, and comes back in the reply.
  uint64_t sequence = 0;
  Position previous;
  Position last;
  // Set if the first entry opens its segment.
  MembershipRef opening;
  uint64_t bytes = 0;
  LogIndex commit = 0;
};

struct Accepted {
  uint64_t sequence = 0;
  LogIndex match = 0;
  // It would ignore a handover.
  bool isFrozen = false;
};

struct Rejected {
  uint64_t sequence = 0;
  Position last;
  Position commit;
  // The logs conflict where the follower cannot truncate.
  bool needsResync = false;
};

using ResyncId = uint64_t;

// One piece of a resync: the data as of image->start(), then the entries up to image->last().
struct Chunk {
  ResyncId resync = 0;
  uint64_t number = 0;
  uint64_t count = 0;
  std::shared_ptr<const Log> image;
};

struct ChunkReply {
  ResyncId resync = 0;
  uint64_t received = 0;
};

// From a leader to the successor that it has brought up to date.
struct StandNow {};

using Body =
    std::variant<Probe, ProbeReply, VoteRequest, VoteReply, Append, Accepted, Rejected, Chunk, ChunkReply, StandNow>;

struct Message {
  Process from;
  // A probe is for any incarnation.
  Process to;
  // The sender's current term, in a pre-vote too.
  Term term{};
  Body body;
};

}  // namespace mayfly::raft
