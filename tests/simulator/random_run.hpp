// One random run: clients, faults and an operator, all drawn from a seed, and then calm until the set converges.
// The same seed gives the same run. For one thread.
#pragma once

#include "tests/simulator/history.hpp"

namespace mayfly::raft {

// Throws std::logic_error, naming the guarantee, if one is broken.
void runSeed(uint64_t seed, Tally& tally, bool narrates = false);

}  // namespace mayfly::raft
