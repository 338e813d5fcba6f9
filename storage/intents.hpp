// Intents: what open transactions have written and not yet committed, so that nobody else writes it meanwhile.
// All of it is guarded by the writer lock, except waitForRelease().
#pragma once

#include <atomic>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/wait_list.hpp"
#include "storage/collection.hpp"

namespace mayfly {

class Intents {
 public:
  // What one transaction holds. Its address is the transaction's identity here.
  struct Holdings {
    std::vector<std::string> claims;
    std::vector<std::string> collections;
  };

  // Whether anyone but `self` holds the record, or a unique key that the write adds or removes.
  bool blocks(const Schema& schema, const RecordWrite& write, const Holdings* self = nullptr) const;
  // Nothing blocks the write. Throws LockTimeout if a catalog change is waiting for this collection to fall quiet.
  void claim(const Schema& schema, const RecordWrite& write, Holdings& holdings);
  void release(Holdings& holdings);

  bool isWrittenByTransaction(const Namespace& ns) const;
  // While a catalog change waits, no further transaction may start writing there, or it could wait for ever.
  void beginCatalogWait(const Namespace& ns) { ++collections_[ns.text()].waitingChanges; }
  void endCatalogWait(const Namespace& ns);

  // Read it under the lock, unlock, then wait.
  uint64_t releases() const { return releases_.load(); }
  void waitForRelease(Operation& operation, uint64_t releasesSeen);

 private:
  struct Use {
    size_t transactions = 0;
    size_t waitingChanges = 0;
  };

  void leave(const std::string& ns, size_t Use::* role);

  std::unordered_map<std::string, const Holdings*> owners_;
  std::unordered_map<std::string, Use> collections_;
  std::atomic<uint64_t> releases_{0};
  WaitList released_;
};

}  // namespace mayfly
