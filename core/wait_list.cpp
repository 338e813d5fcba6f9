#include "core/wait_list.hpp"

namespace mayfly {

WaitList::Waiter::Waiter(WaitList& owner, Runner& sleeper) : list(owner), runner(sleeper) {
  const std::lock_guard lock(list.mutex_);
  next = list.first_;
  if (next != nullptr) next->previous = this;
  list.first_ = this;
}

WaitList::Waiter::~Waiter() {
  const std::lock_guard lock(list.mutex_);
  (previous != nullptr ? previous->next : list.first_) = next;
  if (next != nullptr) next->previous = previous;
}

void WaitList::wakeAll() {
  const std::lock_guard lock(mutex_);
  for (const Waiter* waiter = first_; waiter != nullptr; waiter = waiter->next) waiter->runner.wake();
}

}  // namespace mayfly
