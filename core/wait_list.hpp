// WaitList: a condition variable for operations, which holds no thread while they wait. Usable on any thread.
// Change the state first, then call wakeAll(); the condition must read that state atomically or under its own lock.
#pragma once

#include <mutex>

#include "core/operation.hpp"

namespace mayfly {

class WaitList {
 public:
  // False if `until` came first. Throws if the operation is interrupted.
  template <typename Condition>
  bool wait(Operation& operation, Instant until, Condition&& condition) {
    if (condition()) return true;
    Waiter waiter(*this, operation.runner());
    while (!condition()) {
      if (Instant::now() >= until) return false;
      operation.park(until);
    }
    return true;
  }

  void wakeAll();

 private:
  struct Waiter {
    Waiter(WaitList& owner, Runner& sleeper);
    Waiter(const Waiter&) = delete;
    Waiter& operator=(const Waiter&) = delete;
    ~Waiter();

    WaitList& list;
    Runner& runner;
    Waiter* previous = nullptr;
    Waiter* next = nullptr;
  };

  std::mutex mutex_;
  Waiter* first_ = nullptr;
};

}  // namespace mayfly
