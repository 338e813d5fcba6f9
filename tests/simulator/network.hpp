// Network: simulated time, and the messages on their way. Like a real one it finds a member by its address, so a
// message may reach a later incarnation than it was meant for. For one thread.
#pragma once

#include <bitset>
#include <limits>
#include <queue>

#include "tests/simulator/history.hpp"

namespace mayfly::raft {

constexpr MemberId kMaxMembers = 8;
constexpr Millis kNever = std::numeric_limits<Millis>::max();

struct Packet {
  Message message;
  // The last entry of an append or of a resync's image. Its ancestors are the rest.
  const Entry* payload = nullptr;
};

struct Weather {
  Millis maxDelay = 2;
  int lossPercent = 0;
  int duplicatePercent = 0;
  // These take long enough to outlive a term or a process.
  int stragglerPercent = 0;
};

class Network {
 public:
  explicit Network(Dice& dice) : dice_(dice) {}

  Millis now() const { return now_; }
  void advanceTo(Millis time) { now_ = std::max(now_, time); }

  void setWeather(Weather weather) { weather_ = weather; }
  // One way only.
  void cut(MemberId from, MemberId to) { cuts_.set(from * kMaxMembers + to); }
  void mend() { cuts_.reset(); }

  void send(Packet&& packet);
  void deliverAt(Millis time, Packet&& packet);
  Millis nextArrival() const { return arrivals_.empty() ? kNever : arrivals_.top().time; }
  Packet takeNext();

 private:
  struct Arrival {
    Millis time = 0;
    uint32_t order = 0;
    uint32_t slot = 0;

    auto operator<=>(const Arrival&) const = default;
  };

  Millis drawArrival();

  Dice& dice_;
  Millis now_ = 0;
  Weather weather_;
  std::bitset<size_t{kMaxMembers} * kMaxMembers> cuts_;
  std::priority_queue<Arrival, std::vector<Arrival>, std::greater<>> arrivals_;
  // Apart from the heap, which then moves less.
  std::vector<Packet> slots_;
  std::vector<uint32_t> freeSlots_;
  uint32_t sent_ = 0;
};

inline bool chance(Dice& dice, int percent) { return percent > 0 && dice.between(1, 100) <= percent; }

}  // namespace mayfly::raft
