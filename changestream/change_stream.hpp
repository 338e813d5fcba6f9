// ChangeStream: a watcher's position in the log, as a source of events.
// Each event comes once, in commit order, or the stream fails with 286. Belongs to one operation at a time.
#pragma once

#include "changestream/dispatcher.hpp"
#include "changestream/options.hpp"
#include "core/builder.hpp"
#include "query/context.hpp"
#include "query/row.hpp"

namespace mayfly {

class ChangeStream final : public RowSource {
 public:
  // It may pass over events that are outside `interest`.
  ChangeStream(StreamOptions options, Interest interest, Engine& engine, Dispatcher& dispatcher, QueryContext& context);

  bool next(Row& row) override;
  // Until there may be another event. False if `until` came first.
  bool await(Instant until) { return subscription_.await(*context_.operation, until); }
  // Lets go of the entries that it has read ahead, so that an idle stream pins no history.
  void suspend() { readAhead_.clear(); }

  // Everything up to here has been returned or passed over.
  const ResumeToken& position() const { return position_; }
  bool isInvalidated() const { return invalidated_; }
  // From any thread: the first committed entry that it has yet to read, or 0 if it has caught up.
  LogIndex oldestUnread() const;

 private:
  void startAfter(const ResumeToken& token);
  void startAt(Timestamp time);
  bool hasReachedStart();
  void checkResumedEvent(const LogEntry& entry) const;
  const LogEntry* currentEntry();
  bool findEvent(const LogEntry& entry);
  void leaveEntry();
  bool releasesLock(const Change& change) const;
  void publishBacklog() { backlog_.store(index_ <= routedThrough_ ? index_ : 0, std::memory_order_relaxed); }

  const StreamOptions options_;
  const bool wantsLockEvents_;
  Engine& engine_;
  QueryContext& context_;
  Subscription subscription_;
  ResumeToken position_;
  // The next event to look for.
  LogIndex index_ = 0;
  uint32_t operation_ = 0;
  uint32_t part_ = 0;
  // Entries up to here have to be read; later ones only when the dispatcher says so.
  LogIndex routedThrough_ = 0;
  std::atomic<LogIndex> backlog_{0};
  // Newest first.
  LogEntries readAhead_;
  // As it was when those were read; null if the collection is not registered.
  Document registration_;
  // It resumes from another member's token, which is ahead of this member's commit point.
  bool isAhead_ = false;
  bool invalidated_ = false;
  Builder event_;
};

}  // namespace mayfly
