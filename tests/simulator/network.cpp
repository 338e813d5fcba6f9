#include "tests/simulator/network.hpp"

namespace mayfly::raft {

Millis Network::drawArrival() {
  constexpr Millis kLongestStraggle = 1000;
  return now_ + dice_.between(1, chance(dice_, weather_.stragglerPercent) ? kLongestStraggle : weather_.maxDelay);
}

void Network::send(Packet&& packet) {
  const Message& message = packet.message;
  if (cuts_[message.from.member * kMaxMembers + message.to.member] || chance(dice_, weather_.lossPercent)) return;
  if (chance(dice_, weather_.duplicatePercent)) deliverAt(drawArrival(), Packet(packet));
  deliverAt(drawArrival(), std::move(packet));
}

void Network::deliverAt(Millis time, Packet&& packet) {
  if (freeSlots_.empty()) {
    freeSlots_.push_back(slots_.size());
    slots_.emplace_back();
  }
  slots_[freeSlots_.back()] = std::move(packet);
  arrivals_.push({time, sent_++, freeSlots_.back()});
  freeSlots_.pop_back();
}

Packet Network::takeNext() {
  freeSlots_.push_back(arrivals_.top().slot);
  arrivals_.pop();
  return std::move(slots_[freeSlots_.back()]);
}

}  // namespace mayfly::raft
