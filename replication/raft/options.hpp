// Options: the core's timeouts and bounds. A plain value.
#pragma once

#include "replication/raft/types.hpp"

namespace mayfly::raft {

struct Options {
  Millis heartbeat = 50;
  // A follower waits between one and two of these for its leader, and a leader two for a quorum.
  Millis electionTimeout = 500;
  // The size at which an append is cut. A larger entry travels alone.
  uint64_t batchBytes = uint64_t{1} << 20;
  // What may be on its way to one follower.
  uint64_t windowBytes = uint64_t{8} << 20;
  uint64_t windowChunks = 8;
  // A leader takes no writes while this much waits for a majority. Keep it well below the history's bound.
  uint64_t uncommittedBytes = uint64_t{32} << 20;
};

}  // namespace mayfly::raft
