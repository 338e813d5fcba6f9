// Topology: how this node presents itself to drivers, and its replica set configuration. Usable on any thread.
#pragma once

#include <atomic>
#include <mutex>
#include <string>

#include "core/builder.hpp"
#include "core/document.hpp"
#include "core/wait_list.hpp"
#include "storage/log_entry.hpp"

namespace mayfly {

class Topology {
 public:
  struct Options {
    // Empty for the set that needs no replSetInitiate.
    std::string setName;
    bool standalone = false;
    uint16_t port = 0;
  };

  explicit Topology(Options options);

  bool isStandalone() const { return options_.standalone; }
  bool isWritable() const { return writable_.load(); }
  std::string_view setName() const;
  uint16_t port() const { return options_.port; }
  // As `replSetGetConfig` shows it; null until initiated. A member that was never given a name is called by
  // `reachedAt`, the address that the asking client has reached.
  Document config(std::string_view reachedAt) const;
  // An empty `config` stands for this node alone.
  void initiate(DocView config, std::string_view reachedAt);

  const ObjectId& processId() const { return processId_; }
  // Rises with every change that `hello` shows.
  int64_t version() const { return version_.load(); }
  void awaitChange(Operation& operation, int64_t seenVersion, Instant until);

 private:
  Document completeConfig(DocView given, std::string_view reachedAt) const;

  const Options options_;
  const ObjectId processId_ = ObjectId::generate();
  std::atomic<bool> writable_;
  std::atomic<int64_t> version_{0};
  WaitList changed_;
  mutable std::mutex mutex_;
  Document config_;
};

// Drivers compare these bytewise, so a later term gives a higher one.
ObjectId electionIdOf(int64_t term);
void addOpTime(Builder& out, std::string_view name, const LogPosition& position);

}  // namespace mayfly
