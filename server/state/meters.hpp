// Meters: the figures that only the dashboard and /metrics show, and that a server without them does not pay for.
// Usable on any thread.
#pragma once

#include <array>
#include <atomic>
#include <deque>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "core/clock.hpp"
#include "core/document.hpp"

namespace mayfly {

struct Command;

class Meters {
 public:
  // A last bucket takes what is slower.
  static constexpr std::array<int64_t, 14> kBoundsMicros = {
      25, 50, 100, 250, 500, 1000, 2500, 5000, 10'000, 25'000, 100'000, 250'000, 1'000'000, 10'000'000};
  struct Timings {
    std::array<std::atomic<int64_t>, kBoundsMicros.size() + 1> buckets{};
    std::atomic<int64_t> micros{0};
    std::atomic<int64_t> failures{0};
  };

  Meters();

  void record(const Command& command, int64_t micros, bool hasFailed);
  const Timings& timingsOf(const Command& command) const { return timings_.at(&command); }

  void noteSlow(Document operation);
  // The latest few, newest first.
  std::vector<Document> slowOperations() const;

  std::atomic<int64_t> writeConcernErrors{0};
  // When no document was last known to be overdue.
  std::atomic<Instant> expiryCaughtUp{Instant::now()};

 private:
  // It has every command from the start, and so needs no lock.
  std::unordered_map<const Command*, Timings> timings_;
  mutable std::mutex mutex_;
  std::deque<Document> slow_;
};

}  // namespace mayfly
