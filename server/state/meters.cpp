#include "server/state/meters.hpp"

#include <algorithm>

#include "server/commands/command.hpp"

namespace mayfly {

Meters::Meters() {
  for (const Command* command : allCommands()) timings_[command];
}

void Meters::record(const Command& command, int64_t micros, bool hasFailed) {
  Timings& timings = timings_.find(&command)->second;
  timings.buckets[std::ranges::lower_bound(kBoundsMicros, micros) - kBoundsMicros.begin()].fetch_add(
      1, std::memory_order_relaxed);
  timings.micros.fetch_add(micros, std::memory_order_relaxed);
  if (hasFailed) timings.failures.fetch_add(1, std::memory_order_relaxed);
}

void Meters::noteSlow(Document operation) {
  constexpr size_t kMostSlow = 20;
  const std::lock_guard lock(mutex_);
  slow_.push_front(std::move(operation));
  if (slow_.size() > kMostSlow) slow_.pop_back();
}

std::vector<Document> Meters::slowOperations() const {
  const std::lock_guard lock(mutex_);
  return {slow_.begin(), slow_.end()};
}

}  // namespace mayfly
