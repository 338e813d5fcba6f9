// Observer: one more reader of the log, on a thread of its own. It looks ten times a second, so no write ever wakes it
// or waits for it, and it holds no history back. Usable on any thread.
#pragma once

#include <mutex>
#include <thread>

#include "core/thread_runner.hpp"
#include "server/dashboard/traffic.hpp"

namespace mayfly {

struct Node;

struct Election {
  Date time;
  int64_t term = 0;
  // Empty if it was over before this member looked.
  std::string primary;
};

struct Observations {
  Traffic traffic;
  // The latest, newest first.
  std::deque<Election> elections;
  int64_t electionCount = 0;
  // Entries that had left the history before they were read.
  int64_t missedEntries = 0;
};

class Observer {
 public:
  explicit Observer(Node& node) : node_(node), thread_([this] { run(); }) {}
  Observer(const Observer&) = delete;
  Observer& operator=(const Observer&) = delete;
  ~Observer();

  // `look` runs under the mutex.
  template <typename Look>
  auto read(const Look& look) const {
    const std::lock_guard lock(mutex_);
    return look(observations_);
  }

 private:
  void run();
  bool readSome();
  void take(const LogEntry& entry);

  Node& node_;
  mutable std::mutex mutex_;
  Observations observations_;
  // 0 before the first look.
  LogIndex next_ = 0;
  // Of the entries, which goes on from where it was if a new primary's clock is behind.
  Date time_;
  ThreadRunner runner_;
  std::atomic<bool> isStopping_{false};
  std::thread thread_;
};

}  // namespace mayfly
