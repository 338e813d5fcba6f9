#include "server/memory/budget.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "core/limits.hpp"
#include "server/state/parameters.hpp"

namespace mayfly {
namespace {

constexpr int64_t kMegabyte = int64_t{1} << 20;
// A refusal rests on a reading no older than this.
constexpr int64_t kFreshMicros = 1000;
constexpr int64_t kReadingsPerLimit = 128;
// So that a reject mark of 100% still leaves a reserve, and fragments of pages have an allowance.
constexpr int64_t kTwentieth = 20;
// Most commands have used or given back what they reserved long before.
constexpr int64_t kLongestWaitMillis = 1000;
// As a fraction of the limit.
constexpr int64_t kReleasableShare = 64;
constexpr int64_t kLeastScratchBytes = int64_t{256} * 1024;

}  // namespace

MemoryBudget::Marks MemoryBudget::marks() const {
  const int64_t limit = parameters_.maxMemory.load(std::memory_order_relaxed);
  const int64_t reject = limit * parameters_.memoryReject.load(std::memory_order_relaxed) / 100;
  return {std::min(limit * parameters_.memoryWarn.load(std::memory_order_relaxed) / 100, reject), reject, limit};
}

int64_t MemoryBudget::ceiling(Urgency urgency) const {
  const Marks now = marks();
  if (urgency == Urgency::Ordinary) return now.reject;
  const int64_t start = std::max(now.reject, inherited_.load(std::memory_order_relaxed));
  const int64_t reserve = std::max({now.limit - start, now.limit / kTwentieth, start / kTwentieth});
  return start + reserve * static_cast<int64_t>(urgency) / 100;
}

MemoryReading MemoryBudget::measure() {
  const std::lock_guard lock(measuring_);
  return measureLocked();
}

MemoryReading MemoryBudget::measureAndPurge() {
  const MemoryReading reading = measure();
  const Marks now = marks();
  if (reading.resident > now.warn && reading.releasable > now.limit / kReleasableShare) releaseFreePages();
  return reading;
}

MemoryReading MemoryBudget::measureLocked() {
  const int64_t spentBefore = spent_.load();
  const MemoryReading reading = readMemory();
  const Marks now = marks();
  // Live data decides, so that freed room can be used at once, unless fragments keep far more than that resident.
  const int64_t measured = std::max(reading.live, reading.resident - reading.releasable - now.limit / kTwentieth);
  measured_ = measured;
  spent_ -= spentBefore;
  measuredAtMicros_ = Instant::now().micros;
  if (measured <= now.reject) {
    inherited_ = 0;
  } else if (rejectMarkWhenMeasured_ != now.reject || measured < inherited_) {
    inherited_ = measured;
  }
  rejectMarkWhenMeasured_ = now.reject;
  return reading;
}

bool MemoryBudget::tryToSpend(size_t bytes, Urgency urgency) {
  const auto wanted = static_cast<int64_t>(bytes);
  const auto fits = [&] {
    return used() + wanted + (urgency == Urgency::Ordinary ? reserved_.load(std::memory_order_relaxed) : 0) <=
           ceiling(urgency);
  };
  const Marks now = marks();
  const bool isInDoubt = spent_.load(std::memory_order_relaxed) > now.limit / kReadingsPerLimit ||
                         rejectMarkWhenMeasured_.load(std::memory_order_relaxed) != now.reject;
  if (isInDoubt || !fits()) {
    const std::lock_guard lock(measuring_);
    const bool isOld = Instant::now().micros - measuredAtMicros_ > kFreshMicros;
    if (isOld || spent_ > now.limit / kReadingsPerLimit || rejectMarkWhenMeasured_ != now.reject) measureLocked();
    if (!fits()) return false;
  }
  spend(bytes);
  return true;
}

void MemoryBudget::require(size_t bytes, Urgency urgency) {
  if (tryToSpend(bytes, urgency)) return;
  countRefusal();
  refuse();
}

void MemoryBudget::release(size_t bytes) {
  reserved_ -= static_cast<int64_t>(bytes);
  onRelease_.wakeAll();
}

bool MemoryBudget::awaitRoom(Operation& operation, size_t bytes) {
  bool isSpent = false;
  onRelease_.wait(operation, Instant::now().plusMillis(kLongestWaitMillis), [&] {
    isSpent = isSpent || tryToSpend(bytes, Urgency::Ordinary);
    return isSpent || used() + static_cast<int64_t>(bytes) > ceiling(Urgency::Ordinary);
  });
  return isSpent;
}

void MemoryBudget::refuse() const {
  const Marks now = marks();
  fail(ErrorCode::ExceededMemoryLimit,
       "the server is short of memory: {} MB of {} MB are in use, and writes that add data are refused from {} MB",
       used() / kMegabyte, now.limit / kMegabyte, now.reject / kMegabyte);
}

size_t MemoryBudget::batchBytes() const {
  // Several readers may be served at once, and a growing reply is copied.
  constexpr int64_t kShare = 16;
  const int64_t room = ceiling(Urgency::Answer) - used();
  return static_cast<size_t>(std::clamp<int64_t>(room / kShare, kLeastScratchBytes, kMaxDocumentBytes));
}

size_t MemoryBudget::sortBytes() const {
  return static_cast<size_t>(std::max((ceiling(Urgency::Cursor) - used()) / 2, kLeastScratchBytes));
}

}  // namespace mayfly
