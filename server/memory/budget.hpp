// MemoryBudget: whether there is room for something, judged by the gauge's last reading and what has been let in since.
//
// Between the reject mark and the limit lies a reserve. Each urgency may use a larger share of it than the one before,
// so that what drains a queue is the last thing to be refused. Usable on any thread; nothing here suspends.
#pragma once

#include <atomic>
#include <mutex>

#include "core/clock.hpp"
#include "server/memory/gauge.hpp"
#include "storage/growth_guard.hpp"

namespace mayfly {

struct Parameters;

// The value is the percentage of the reserve that it may use.
enum class Urgency : uint8_t {
  Ordinary = 0,
  UnderWay = 40,  // a large request that is arriving, or a command that has begun to write
  Answer = 70,
  Draining = 100,  // marks, locks, leases, heartbeats
  Cursor = 130,    // a reader drains too, but the cursors that it leaves open are bounded
};

class MemoryBudget final : public GrowthGuard {
 public:
  explicit MemoryBudget(const Parameters& parameters) : parameters_(parameters) {}

  // Keeps room for a command for as long as it lives.
  class Reservation {
   public:
    Reservation() = default;
    Reservation(MemoryBudget& budget, size_t bytes) : budget_(&budget), bytes_(static_cast<int64_t>(bytes)) {
      budget.reserved_ += bytes_;
    }
    Reservation(const Reservation&) = delete;
    Reservation& operator=(const Reservation&) = delete;
    ~Reservation() {
      if (budget_ != nullptr) budget_->reserved_ -= bytes_;
    }

   private:
    MemoryBudget* budget_ = nullptr;
    int64_t bytes_ = 0;
  };

  // If it fits, it counts as spent until the next reading.
  bool tryToSpend(size_t bytes, Urgency urgency);
  // The same, but throws ExceededMemoryLimit.
  void require(size_t bytes, Urgency urgency);
  void admit(std::span<const RecordWrite> writes) override;
  [[noreturn]] void refuse() const;

  // What one batch of a reply, and one sort or group, may hold now.
  size_t batchBytes() const;
  size_t sortBytes() const;

  struct Marks {
    int64_t warn;
    int64_t reject;
    int64_t limit;
  };
  Marks marks() const;
  // The most that may be in use once something of that urgency has been let in.
  int64_t ceiling(Urgency urgency) const;
  int64_t used() const { return measured_.load(std::memory_order_relaxed) + spent_.load(std::memory_order_relaxed); }
  MemoryReading measure();

  void countRefusal() { ++refusals_; }
  int64_t refusals() const { return refusals_.load(); }

 private:
  MemoryReading measureLocked();

  const Parameters& parameters_;
  std::atomic<int64_t> measured_{0};
  std::atomic<int64_t> spent_{0};
  std::atomic<int64_t> reserved_{0};
  std::atomic<int64_t> refusals_{0};
  // Where the reserve begins, if the reject mark was set below what was already in use.
  std::atomic<int64_t> inherited_{0};
  std::atomic<int64_t> rejectMarkWhenMeasured_{0};
  std::atomic<int64_t> measuredAtMicros_{0};
  std::mutex measuring_;
};

}  // namespace mayfly
