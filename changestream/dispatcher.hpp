// Dispatcher: one thread that reads the log in order, up to the commit point, and tells each subscription which
// part of the log may concern it.
//
// Invariants:
// - It only routes, by namespace and by interest. Building and filtering events is the watcher's own work, so a slow
//   watcher delays nobody.
// - A subscription is two log indexes, not a queue. One with nothing pending is at the dispatcher's position, so a
//   quiet stream never falls out of history.
//
// Usable on any thread. It outlives its subscriptions.
#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "changestream/interest.hpp"
#include "core/wait_list.hpp"
#include "storage/engine.hpp"

namespace mayfly {

class Subscription;

class Dispatcher final : private CommitListener {
 public:
  explicit Dispatcher(Engine& engine);
  Dispatcher(const Dispatcher&) = delete;
  Dispatcher& operator=(const Dispatcher&) = delete;
  ~Dispatcher();

  // How often a subscription has been told of an entry.
  int64_t routedCount() const { return routed_.load(); }

 private:
  friend Subscription;
  class Routes;

  void onCommit() override;
  void run();
  void advance(Operation& operation);

  Engine& engine_;
  std::mutex mutex_;
  std::unique_ptr<Routes> routes_;
  LogPosition position_;
  std::atomic<int64_t> routed_{0};

  // While nobody watches, commits do not pay for waking the thread.
  std::atomic<size_t> watchers_{0};
  std::atomic<bool> signalled_{false};
  std::mutex sleepMutex_;
  std::condition_variable wakeUp_;
  std::atomic<bool> stopping_{false};
  std::thread thread_;
};

// Belongs to one operation at a time.
class Subscription {
 public:
  // `scope` is a collection, a database, or empty for the deployment.
  Subscription(Dispatcher& dispatcher, const Namespace& scope, Interest interest = {});
  // To every entry, whatever it changes.
  explicit Subscription(Dispatcher& dispatcher);
  Subscription(const Subscription&) = delete;
  Subscription& operator=(const Subscription&) = delete;
  ~Subscription();

  // Every entry after the commit point at which it subscribed is routed to it.
  struct Route {
    // Entries that may concern it; none if `first` is 0.
    LogIndex first = 0;
    LogIndex last = 0;
    // No other entry up to here does.
    LogPosition through;
  };
  Route take();
  // Until there is something to take. False if `until` came first.
  bool await(Operation& operation, Instant until);
  // From any thread: what take() would give as `first`.
  LogIndex firstPending() const { return first_.load(); }

 private:
  friend Dispatcher;

  void enter();
  void mark(LogIndex first, LogIndex last);

  Dispatcher& dispatcher_;
  const std::string scope_;
  const Interest interest_;
  // Both change under the dispatcher's mutex.
  std::atomic<LogIndex> first_{0};
  LogIndex last_ = 0;
  WaitList waiting_;
};

}  // namespace mayfly
