#include "query/expression/value_set.hpp"

#include <algorithm>
#include <utility>

#include "core/compare.hpp"

namespace mayfly {
namespace {

constexpr size_t kFirstSlots = 16;

}  // namespace

size_t ValueSet::probe(Value value, uint32_t hash) const {
  const size_t mask = slots_.size() - 1;
  for (size_t at = hash & mask;; at = (at + 1) & mask) {
    const Slot slot = slots_[at];
    if (slot.entry == 0) return at;
    if (slot.hash == hash && compareValues(values_[slot.entry - 1], value, collator_) == 0) return at;
  }
}

void ValueSet::grow() {
  const std::vector<Slot> old = std::exchange(slots_, std::vector<Slot>(std::max(kFirstSlots, slots_.size() * 2)));
  const size_t mask = slots_.size() - 1;
  for (const Slot slot : old) {
    if (slot.entry == 0) continue;
    size_t at = slot.hash & mask;
    while (slots_[at].entry != 0) at = (at + 1) & mask;
    slots_[at] = slot;
  }
  values_.reserve(slots_.size() / 2);
}

ValueSet::Insertion ValueSet::insert(Value value) {
  if (values_.size() * 2 >= slots_.size()) grow();
  const auto hash = static_cast<uint32_t>(hashValue(value, collator_));
  Slot& slot = slots_[probe(value, hash)];
  if (slot.entry != 0) return {slot.entry - size_t{1}, false};
  values_.push_back(value);
  slot = {hash, static_cast<uint32_t>(values_.size())};
  return {values_.size() - 1, true};
}

std::optional<size_t> ValueSet::find(Value value) const {
  if (slots_.empty()) return std::nullopt;
  const Slot slot = slots_[probe(value, static_cast<uint32_t>(hashValue(value, collator_)))];
  return slot.entry == 0 ? std::nullopt : std::optional<size_t>(slot.entry - 1);
}

}  // namespace mayfly
