// ValueSet: distinct values in the order of their arrival, each with a number. It serves groups, set operators and
// objects under construction. It views the values, and belongs to one thread at a time.
#pragma once

#include <optional>
#include <vector>

#include "core/value.hpp"

namespace mayfly {

class Collator;

class ValueSet {
 public:
  explicit ValueSet(const Collator* collator = nullptr) : collator_(collator) {}

  struct Insertion {
    size_t position;
    bool isNew;
  };

  Insertion insert(Value value);
  std::optional<size_t> find(Value value) const;
  bool contains(Value value) const { return find(value).has_value(); }
  // Points an entry at an equal value, such as a copy that lasts longer.
  void replace(size_t position, Value equal) { values_[position] = equal; }

  const std::vector<Value>& values() const { return values_; }
  size_t size() const { return values_.size(); }
  size_t footprint() const { return values_.capacity() * sizeof(Value) + slots_.size() * sizeof(Slot); }

 private:
  struct Slot {
    uint32_t hash = 0;
    // One more than the position in `values_`; zero in a free slot.
    uint32_t entry = 0;
  };

  // The slot that holds the value, or the free one where it belongs.
  size_t probe(Value value, uint32_t hash) const;
  void grow();

  const Collator* collator_;
  std::vector<Value> values_;
  // Open addressing; the size is a power of two, and at most half are taken.
  std::vector<Slot> slots_;
};

}  // namespace mayfly
