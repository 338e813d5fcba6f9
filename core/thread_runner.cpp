#include "core/thread_runner.hpp"

#include <algorithm>

namespace mayfly {

void ThreadRunner::park(Instant deadline) {
  // Returning early is allowed, and keeps never() from overflowing the clock.
  constexpr int64_t kLongestMicros = int64_t{3600} * 1000 * 1000;
  const std::chrono::microseconds timeout(std::min(deadline.microsSince(Instant::now()), kLongestMicros));
  std::unique_lock lock(mutex_);
  woken_.wait_for(lock, timeout, [&] { return wakePending_; });
  wakePending_ = false;
}

void ThreadRunner::wake() {
  const std::lock_guard lock(mutex_);
  wakePending_ = true;
  woken_.notify_one();
}

}  // namespace mayfly
