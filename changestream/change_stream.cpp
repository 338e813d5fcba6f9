#include "changestream/change_stream.hpp"

#include "changestream/event.hpp"

namespace mayfly {
namespace {

constexpr LogIndex kEntriesPerRead = 64;

}  // namespace

ChangeStream::ChangeStream(StreamOptions options, Engine& engine, Dispatcher& dispatcher, QueryContext& context)
    : options_(std::move(options)),
      engine_(engine),
      context_(context),
      subscription_(dispatcher, options_.scope),
      position_{engine.committed()->position},
      index_(position_.position.index + 1),
      routedThrough_(position_.position.index) {
  if (options_.after) startAfter(*options_.after);
  if (options_.startAt) startAt(*options_.startAt);
}

void ChangeStream::startAfter(const ResumeToken& token) {
  if (engine_.log().positionAt(token.position.timestamp) != token.position) failHistoryLost();
  position_ = token;
  index_ = token.position.index;
  if (token.operation == ResumeToken::kAfterEntry) {
    ++index_;
    return;
  }
  operation_ = token.operation + (token.isInvalidate ? 1 : 0);
  eventReturned_ = !token.isInvalidate;
}

void ChangeStream::startAt(Timestamp time) {
  const auto before = engine_.log().positionAt(Timestamp::fromBits(std::max<uint64_t>(time.bits(), 1) - 1));
  if (!before) failHistoryLost();
  position_ = {*before};
  index_ = before->index + 1;
}

const LogEntry* ChangeStream::currentEntry() {
  if (index_ > routedThrough_) {
    const Subscription::Route route = subscription_.take();
    if (route.first == 0 || route.last < index_) {
      if (route.through.index < index_) return nullptr;
      position_ = {route.through};
      index_ = route.through.index + 1;
      return nullptr;
    }
    index_ = std::max(index_, route.first);
    routedThrough_ = route.last;
  }
  if (readAhead_.empty()) {
    const auto entries = engine_.log().read(index_, std::min(routedThrough_, index_ + kEntriesPerRead));
    if (!entries) failHistoryLost();
    readAhead_.assign(entries->rbegin(), entries->rend());
  }
  return readAhead_.back().get();
}

bool ChangeStream::findEvent(const LogEntry& entry) {
  if (entry.position.timestamp < options_.startAt.value_or(Timestamp{})) return false;
  for (; operation_ < entry.changes.size(); ++operation_, eventReturned_ = false) {
    context_.operation->tick();
    if (!raisesEvent(entry, operation_, options_)) continue;
    if (eventReturned_ && !invalidates(entry.changes[operation_], options_)) continue;
    invalidated_ = std::exchange(eventReturned_, true);
    position_ = {entry.position, operation_, invalidated_};
    return true;
  }
  return false;
}

bool ChangeStream::next(Row& row) {
  if (invalidated_) return false;
  while (const LogEntry* entry = currentEntry()) {
    if (findEvent(*entry)) {
      event_.reset();
      buildEvent(*entry, position_, options_, engine_, event_);
      row = {event_.finish()};
      context_.operation->tickBytes(row.document.size());
      return true;
    }
    position_ = {entry->position};
    readAhead_.pop_back();
    ++index_;
    operation_ = 0;
    eventReturned_ = false;
    context_.operation->tick();
  }
  return false;
}

}  // namespace mayfly
