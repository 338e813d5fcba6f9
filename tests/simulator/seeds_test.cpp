// The random runs. SIMULATOR_SEEDS says how many, and SIMULATOR_FIRST_SEED where to begin. A single run
// tells its story.
#include <cstdlib>

#include "tests/simulator/random_run.hpp"
#include "tests/unit/support.hpp"

namespace mayfly::raft {

namespace {

constexpr uint64_t kQuickSeeds = 500;

uint64_t setting(const char* name, uint64_t fallback) {
  const char* text = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): there is one thread
  return text ? std::stoull(text) : fallback;
}

}  // namespace

TEST_CASE("random runs keep every guarantee", "[seeds]") {
  const uint64_t first = setting("SIMULATOR_FIRST_SEED", 1);
  const uint64_t count = setting("SIMULATOR_SEEDS", kQuickSeeds);
  Tally tally;
  for (uint64_t seed = first; seed < first + count; ++seed) {
    // Printed when a broken invariant aborts, too.
    INFO("to repeat: make simulate FIRST_SEED=" << seed << " SEEDS=1");
    CHECK_NOTHROW(runSeed(seed, tally, count == 1));
  }

  fmt::print("{:>10} seeds, from {}\n", count, first);
  for (const char* event :
       {"faults", "writes", "reads", "elections", "handovers", "foundings", "forced foundings",
        "foundings that lost writes", "starts from a file", "resyncs", "rollbacks", "member changes"}) {
    fmt::print("{:>10} {}\n", tally[event], event);
    // A few seeds, repeated to study a failure, cannot reach everything.
    if (count < kQuickSeeds) continue;
    CAPTURE(event);
    CHECK(tally[event] > 0);
  }
}

TEST_CASE("a seed decides its whole run", "[seeds]") {
  const auto tallyOf = [](uint64_t seed) {
    Tally tally;
    runSeed(seed, tally);
    return tally;
  };
  CHECK(tallyOf(1) == tallyOf(1));
  CHECK(tallyOf(1) != tallyOf(3));
}

}  // namespace mayfly::raft
