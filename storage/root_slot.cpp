#include "storage/root_slot.hpp"

#include <bit>

namespace mayfly {
namespace {

constexpr int kPointerBits = 48;
constexpr uint64_t kOneTaken = uint64_t{1} << kPointerBits;
constexpr uint32_t kStock = 1U << 16;
// Far below the stock, so that threads which take while another restocks cannot run it out.
constexpr uint32_t kRestockAt = 1U << 12;

const Snapshot* pointerOf(uint64_t word) { return std::bit_cast<const Snapshot*>(word & (kOneTaken - 1)); }
uint32_t takenOf(uint64_t word) { return static_cast<uint32_t>(word >> kPointerBits); }

}  // namespace

Ref<const Snapshot> RootSlot::take() const {
  const uint64_t word = word_.fetch_add(kOneTaken);
  if (takenOf(word) >= kRestockAt) restock(pointerOf(word));
  return Ref<const Snapshot>::adopt(pointerOf(word));
}

void RootSlot::restock(const Snapshot* snapshot) const {
  snapshot->retain(kRestockAt);
  uint64_t word = word_.load();
  while (pointerOf(word) == snapshot && takenOf(word) >= kRestockAt) {
    if (word_.compare_exchange_weak(word, word - kRestockAt * kOneTaken)) return;
  }
  // Someone else restocked or published. The caller's own reference keeps the count above zero.
  snapshot->release(kRestockAt);
}

Ref<const Snapshot> RootSlot::publish(Ref<const Snapshot> next) {
  if (next) next->retain(kStock);
  const auto address = std::bit_cast<uint64_t>(next.leak());
  MAYFLY_INVARIANT(address < kOneTaken);
  const uint64_t word = word_.exchange(address);
  auto replaced = Ref<const Snapshot>::adopt(pointerOf(word));
  if (replaced) replaced->release(kStock - takenOf(word));
  return replaced;
}

}  // namespace mayfly
