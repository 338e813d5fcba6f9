// MemoryBudget: whether there is room for something, judged by the gauge's last reading and what has been let in since.
//
// Between the reject mark and the limit lies a reserve. Each urgency may use a larger share of it than the one before,
// so that what drains a queue is the last thing to be refused. Usable on any thread; only awaitRoom() suspends.
#pragma once

#include <atomic>
#include <mutex>

#include "core/clock.hpp"
#include "core/wait_list.hpp"
#include "server/memory/gauge.hpp"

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

// The allocator rounds a document up by as much as a quarter.
constexpr size_t withRounding(size_t bytes) { return bytes + bytes / 4; }

class MemoryBudget {
 public:
  explicit MemoryBudget(const Parameters& parameters) : parameters_(parameters) {}

  // If it fits, it counts as spent until the next reading.
  bool tryToSpend(size_t bytes, Urgency urgency);
  // The same, but throws ExceededMemoryLimit.
  void require(size_t bytes, Urgency urgency);
  // Whether it fits or not.
  void spend(size_t bytes) { spent_.fetch_add(static_cast<int64_t>(bytes), std::memory_order_relaxed); }
  // Room that running commands are about to use, and that Ordinary writes must leave.
  void reserve(size_t bytes) { reserved_ += static_cast<int64_t>(bytes); }
  void release(size_t bytes);
  // Spends as an Ordinary write does, but waits a little while only reserved room is in the way.
  bool awaitRoom(Operation& operation, size_t bytes);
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
  // The same, and gives free pages back to the system if memory is short and they are many.
  MemoryReading measureAndPurge();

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
  WaitList onRelease_;
};

}  // namespace mayfly
