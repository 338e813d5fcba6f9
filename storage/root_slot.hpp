// RootSlot holds the current snapshot. Any thread takes it with one atomic addition and never waits; no thread
// keeps an old one alive by being idle. One thread at a time publishes.
//
// The slot buys a stock of references when a snapshot is published, and counts in the unused top bits of the
// pointer how many it has handed out. Publishing the next one returns the rest.
#pragma once

#include <atomic>

#include "storage/snapshot.hpp"

namespace mayfly {

class RootSlot {
 public:
  RootSlot() = default;
  RootSlot(const RootSlot&) = delete;
  RootSlot& operator=(const RootSlot&) = delete;
  ~RootSlot() { publish({}); }

  // Something has been published.
  Ref<const Snapshot> take() const;
  // Returns the snapshot that it replaces. The same object is never published twice.
  Ref<const Snapshot> publish(Ref<const Snapshot> next);

 private:
  void restock(const Snapshot* snapshot) const;

  mutable std::atomic<uint64_t> word_{0};
};

}  // namespace mayfly
