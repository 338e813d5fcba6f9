// Replica: this process as a member of its replica set, which may be a set of one. It decides when the engine takes
// writes, and what is committed. Usable on any thread; whatever takes an Operation may suspend it.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>

#include "replication/acknowledgements.hpp"
#include "replication/format/entries.hpp"
#include "replication/set_view.hpp"
#include "replication/transport.hpp"

namespace mayfly {

class Driver;

// What a member can be started from.
struct SavedState {
  DataImage image;
  // The member list in force at the image's position. Null for data that belongs to no named set.
  Document members;
};

class Replica {
 public:
  struct Options {
    // Empty for the set of one that needs no configuration.
    std::string setName;
    std::vector<std::string> seeds;
    std::vector<double> priorities;
    // This member's name. If empty, it finds out by dialling the configured names.
    std::string advertised;
    uint16_t port = 0;
    std::string release;
    Transport::Credentials credentials;
  };

  // All are called on the replication thread, and must be quick.
  struct Hooks {
    SchemaRestorer restoreSchema;
    std::function<void(std::string_view)> inform;
    std::function<void(std::string_view)> warn;
    std::function<void()> onViewChanged;
    std::function<void()> onSteppedDown;
    // A secondary has taken entries of that size.
    std::function<void(size_t bytes)> onReplayed;
    // A resync has replaced the data and the history.
    std::function<void()> onDataReplaced;
    // For fault tests.
    std::function<bool(std::string_view peer)> isCutOffFrom;
    std::function<bool()> isHoldingBack;
  };

  Replica(Engine& engine, Options options, Hooks hooks);
  Replica(const Replica&) = delete;
  Replica& operator=(const Replica&) = delete;
  ~Replica();

  // Once, before anything else. A set of one is primary on return. Throws an Error if the options contradict
  // themselves or the saved state.
  void start(std::optional<SavedState> saved);
  // No hook runs after it.
  void stop();

  const Options& options() const { return options_; }
  std::string_view setName() const { return options_.setName.empty() ? std::string_view("mayfly") : options_.setName; }
  std::shared_ptr<const SetView> view() const;
  MemberState state() const { return state_; }
  // Zero unless this member is primary.
  int64_t primaryTerm() const { return primaryTerm_; }
  SetStatus status(Operation& operation);
  Acknowledgements& acknowledgements() { return acknowledgements_; }
  // Returns once a majority has shown that no other primary had taken over when it was called.
  void confirmLeadership(Operation& operation, int64_t term);
  SavedState save(Operation& operation, bool withHistory);

  // What an operator can ask for. Each throws the Error that mongod would give.
  void initiate(Operation& operation, const SetConfig& config);
  void reconfigure(Operation& operation, SetConfig config, bool force);
  void stepDown(Operation& operation, int64_t freezeMillis, int64_t catchUpMillis, bool force);
  void stepUp(Operation& operation);
  void freeze(Operation& operation, int64_t millis);
  // Before shutting down: a primary hands over, if a successor is ready soon.
  void leave(Operation& operation);

  void reportMemoryPressure(bool isUnderPressure) { isUnderPressure_ = isUnderPressure; }
  bool isAnySecondaryUnderPressure() const { return hasPressedSecondary_; }

  // Runs a command, which has its `$db`, on each of these members at once.
  std::vector<Answer> ask(Operation& operation, std::span<const std::string> members, const Document& command,
                          int64_t timeoutMillis);
  // Answers a `mayflyPeer` command, or throws. Returns the peer's name if the connection is now to be adopted.
  std::optional<std::string> greet(Operation& operation, DocView greeting, Document& reply);
  void adopt(int socket, std::shared_ptr<TlsSession> tls, std::string peer);

 private:
  friend Driver;

  // Runs `work` on the replication thread, and passes on what it throws.
  void withDriver(Operation& operation, const std::function<void(Driver&)>& work);
  // The same again and again until it returns true. False if `until` came first.
  bool retry(Operation& operation, Instant until, const std::function<bool(Driver&)>& work);
  // Which member of a configuration this process is. With `areAllNew`, the others must be running and uninitiated.
  std::string findSelf(Operation& operation, const SetConfig& config, bool areAllNew);
  void publish(SetView view);

  const Options options_;
  const Hooks hooks_;
  Acknowledgements acknowledgements_;
  mutable std::mutex viewMutex_;
  std::shared_ptr<const SetView> view_ = std::make_shared<SetView>();
  std::atomic<MemberState> state_{MemberState::Startup};
  std::atomic<int64_t> primaryTerm_{0};
  std::atomic<bool> isUnderPressure_{false};
  std::atomic<bool> hasPressedSecondary_{false};
  std::unique_ptr<Driver> driver_;
};

}  // namespace mayfly
