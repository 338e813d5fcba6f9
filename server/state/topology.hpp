// Topology: how this node presents itself to drivers, and the counter that tells them of a change.
// Usable on any thread.
#pragma once

#include <atomic>

#include "core/builder.hpp"
#include "core/wait_list.hpp"
#include "replication/replica.hpp"

namespace mayfly {

class Topology {
 public:
  Topology(const Replica& replica, bool isStandalone) : replica_(replica), isStandalone_(isStandalone) {}

  bool isStandalone() const { return isStandalone_; }
  bool isWritable() const { return replica_.primaryTerm() != 0; }
  // It is primary or secondary.
  bool hasData() const;
  std::string_view setName() const { return replica_.setName(); }
  uint16_t port() const { return replica_.options().port; }
  // A member that was never given a name is called by `reachedAt`, the address that the asking client has reached.
  std::shared_ptr<const SetView> view(std::string_view reachedAt) const;

  const ObjectId& processId() const { return processId_; }
  // Rises after every change that `hello` shows.
  int64_t version() const { return version_.load(); }
  Document versionDocument() const { return Document::of({{"processId", processId_}, {"counter", version()}}); }
  void noteChange();
  void awaitChange(Operation& operation, int64_t seenVersion, Instant until);

 private:
  const Replica& replica_;
  const bool isStandalone_;
  const ObjectId processId_ = ObjectId::generate();
  std::atomic<int64_t> version_{0};
  WaitList changed_;
};

// Drivers compare these bytewise, so a later term gives a higher one.
ObjectId electionIdOf(int64_t term);
void addOpTime(Builder& out, std::string_view name, const LogPosition& position);

}  // namespace mayfly
