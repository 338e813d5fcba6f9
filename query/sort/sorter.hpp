// Sorter orders payloads by byte keys, stably. With a limit it keeps only the best. Belongs to one operation.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/operation.hpp"

namespace mayfly {

template <typename Payload>
class Sorter {
 public:
  explicit Sorter(std::optional<size_t> limit = std::nullopt) : limit_(limit) {}

  // Calls `makePayload` only for an entry that can still be among the best.
  template <typename MakePayload>
  void add(std::string_view key, MakePayload&& makePayload) {
    if (limit_ && entries_.size() == *limit_) {
      if (entries_.empty() || key >= entries_.front().key) return;
      std::pop_heap(entries_.begin(), entries_.end());
      keyBytes_ -= entries_.back().key.size();
      entries_.pop_back();
    }
    entries_.push_back({std::string(key), added_++, makePayload()});
    keyBytes_ += key.size();
    if (limit_) std::push_heap(entries_.begin(), entries_.end());
  }

  // The payload that the next accepted entry would push out; null while there is room.
  const Payload* nextToDrop() const {
    return limit_ && !entries_.empty() && entries_.size() == *limit_ ? &entries_.front().payload : nullptr;
  }

  void sort(Operation& operation) {
    // A tick that throws leaves the entries in no particular order, and the query is over by then.
    std::sort(entries_.begin(), entries_.end(), [&](const Entry& a, const Entry& b) {
      operation.tick();
      return a < b;
    });
  }

  // After sort(): each payload in order, then null.
  Payload* next() { return position_ < entries_.size() ? &entries_[position_++].payload : nullptr; }
  bool isDrained() const { return position_ == entries_.size(); }
  size_t size() const { return entries_.size(); }
  // Without what the payloads point to.
  size_t footprint() const { return entries_.size() * sizeof(Entry) + keyBytes_; }

 private:
  struct Entry {
    std::string key;
    size_t arrival;
    Payload payload;

    bool operator<(const Entry& other) const {
      const int order = key.compare(other.key);
      return order != 0 ? order < 0 : arrival < other.arrival;
    }
  };

  std::optional<size_t> limit_;
  std::vector<Entry> entries_;
  size_t keyBytes_ = 0;
  size_t added_ = 0;
  size_t position_ = 0;
};

}  // namespace mayfly
