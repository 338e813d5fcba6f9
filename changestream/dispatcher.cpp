#include "changestream/dispatcher.hpp"

#include <pthread.h>

namespace mayfly {
namespace {

// Watchers wait for the mutex while this many are routed.
constexpr LogIndex kEntriesPerRound = 64;

}  // namespace

Dispatcher::Dispatcher(Engine& engine)
    : engine_(engine), position_(engine.committed()->position), thread_([this] { run(); }) {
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
  while (!stopping_) {
    {
      std::unique_lock lock(sleepMutex_);
      wakeUp_.wait(lock, [&] { return signalled_.exchange(false); });
    }
    advance();
  }
}

void Dispatcher::advance() {
  const LogPosition target = engine_.committed()->position;
  while (true) {
    std::optional<LogEntries> entries;
    const std::lock_guard lock(mutex_);
    if (position_.index >= target.index) return;
    entries = engine_.log().read(position_.index + 1, std::min(target.index, position_.index + kEntriesPerRound));
    if (!entries) {
      // Writers have outrun this thread by the whole history, so every stream may have missed something.
      for (const auto& [scope, group] : subscriptions_) {
        for (Subscription* subscription : group) subscription->mark(position_.index + 1, target.index);
      }
      position_ = target;
      return;
    }
    for (const auto& entry : *entries) {
      const Schema* routed = nullptr;
      for (const Change& change : entry->changes) {
        if (std::exchange(routed, change.schema.get()) == change.schema.get()) continue;
        route(change.schema->ns, entry->position.index);
        if (change.kind == ChangeKind::Rename) route(change.ns(), entry->position.index);
      }
      position_ = entry->position;
    }
  }
}

void Dispatcher::route(const Namespace& ns, LogIndex index) {
  const auto markScope = [&](const std::string& scope) {
    const auto group = subscriptions_.find(scope);
    if (group == subscriptions_.end()) return;
    for (Subscription* subscription : group->second) subscription->mark(index, index);
  };
  markScope(ns.text());
  markScope(Namespace(ns.database(), "").text());
  markScope("");
}

Subscription::Subscription(Dispatcher& dispatcher, const Namespace& scope)
    : dispatcher_(dispatcher), scope_(scope.text()) {
  const std::lock_guard lock(dispatcher_.mutex_);
  // The count rises first: any commit that the new position misses then wakes the thread.
  if (dispatcher_.watchers_++ == 0) dispatcher_.position_ = dispatcher_.engine_.committed()->position;
  dispatcher_.subscriptions_[scope_].insert(this);
}

Subscription::~Subscription() {
  const std::lock_guard lock(dispatcher_.mutex_);
  const auto group = dispatcher_.subscriptions_.find(scope_);
  group->second.erase(this);
  if (group->second.empty()) dispatcher_.subscriptions_.erase(group);
  --dispatcher_.watchers_;
}

void Subscription::mark(LogIndex first, LogIndex last) {
  last_ = last;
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
