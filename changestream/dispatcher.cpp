#include "changestream/dispatcher.hpp"

#include <pthread.h>

#include "changestream/routes.hpp"
#include "core/thread_runner.hpp"

namespace mayfly {
namespace {

// Watchers wait for the mutex while this many are routed.
constexpr LogIndex kEntriesPerRound = 64;

}  // namespace

Dispatcher::Dispatcher(Engine& engine)
    : engine_(engine),
      routes_(std::make_unique<Routes>()),
      position_(engine.committed()->position),
      thread_([this] { run(); }) {
  engine_.setListener(this);
}

Dispatcher::~Dispatcher() {
  engine_.setListener(nullptr);
  stopping_ = true;
  ++watchers_;
  onCommit();
  thread_.join();
}

void Dispatcher::onCommit() {
  if (watchers_.load() == 0 || signalled_.exchange(true)) return;
  // Passing through the mutex keeps the signal from falling between the thread's check and its sleep.
  {
    const std::lock_guard lock(sleepMutex_);
  }
  wakeUp_.notify_one();
}

void Dispatcher::run() {
  pthread_setname_np(pthread_self(), "dispatcher");
  // Its ticks never suspend, so they are safe under the mutex.
  ThreadRunner runner;
  Operation operation(runner);
  while (!stopping_) {
    {
      std::unique_lock lock(sleepMutex_);
      wakeUp_.wait(lock, [&] { return signalled_.exchange(false); });
    }
    advance(operation);
  }
}

void Dispatcher::advance(Operation& operation) {
  LogPosition target;
  {
    const auto committed = engine_.committed();
    target = committed->position;
    routes_->readRegistrations(*committed);
  }
  while (true) {
    std::optional<LogEntries> entries;
    const std::lock_guard lock(mutex_);
    // A resync may have put a shorter log in place since the target was taken.
    if (position_.index >= target.index || engine_.committed()->position.index < target.index) return;
    entries = engine_.log().read(position_.index + 1, std::min(target.index, position_.index + kEntriesPerRound));
    if (!entries || entries->empty()) {
      // History has passed this thread, or a resync has replaced it, so every stream may have missed something.
      routes_->forEach([&](Subscription& subscription) { subscription.mark(position_.index + 1, target.index); });
      position_ = target;
      return;
    }
    for (const auto& entry : *entries) {
      const LogIndex index = entry->position.index;
      routes_->forEachConcerned(*entry, operation,
                                [&](Subscription& subscription) { subscription.mark(index, index); });
      position_ = entry->position;
    }
  }
}

Subscription::Subscription(Dispatcher& dispatcher, const Namespace& scope, Interest interest)
    : dispatcher_(dispatcher), scope_(scope.text()), interest_(std::move(interest)) {
  enter();
}

Subscription::Subscription(Dispatcher& dispatcher) : dispatcher_(dispatcher), scope_(kEveryEntryScope) { enter(); }

void Subscription::enter() {
  const std::lock_guard lock(dispatcher_.mutex_);
  // The count rises first: any commit that the new position misses then wakes the thread.
  const bool isFirst = dispatcher_.watchers_++ == 0;
  const LogPosition committed = dispatcher_.engine_.committed()->position;
  // A resync after a founding can leave a shorter log than the one that has been routed.
  if (isFirst || committed.index < dispatcher_.position_.index) dispatcher_.position_ = committed;
  dispatcher_.routes_->add(*this);
}

Subscription::~Subscription() {
  const std::lock_guard lock(dispatcher_.mutex_);
  dispatcher_.routes_->remove(*this);
  --dispatcher_.watchers_;
}

void Subscription::mark(LogIndex first, LogIndex last) {
  if (std::exchange(last_, last) != last) dispatcher_.routed_.fetch_add(1, std::memory_order_relaxed);
  if (first_.load() != 0) return;
  first_ = first;
  waiting_.wakeAll();
}

Subscription::Route Subscription::take() {
  const std::lock_guard lock(dispatcher_.mutex_);
  return {first_.exchange(0), last_, dispatcher_.position_};
}

bool Subscription::await(Operation& operation, Instant until) {
  return waiting_.wait(operation, until, [&] { return first_.load() != 0; });
}

}  // namespace mayfly
