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
  ChangeStream(StreamOptions options, Engine& engine, Dispatcher& dispatcher, QueryContext& context);

  bool next(Row& row) override;
  // Until there may be another event. False if `until` came first.
  bool await(Instant until) { return subscription_.await(*context_.operation, until); }
  // Lets go of the entries that it has read ahead, so that an idle stream pins no history.
  void suspend() { readAhead_.clear(); }

  // Everything up to here has been returned or passed over.
  const ResumeToken& position() const { return position_; }
  bool isInvalidated() const { return invalidated_; }

 private:
  void startAfter(const ResumeToken& token);
  void startAt(Timestamp time);
  const LogEntry* currentEntry();
  bool findEvent(const LogEntry& entry);

  const StreamOptions options_;
  Engine& engine_;
  QueryContext& context_;
  Subscription subscription_;
  ResumeToken position_;
  // The next change to look at.
  LogIndex index_ = 0;
  uint32_t operation_ = 0;
  // Entries up to here have to be read; later ones only when the dispatcher says so.
  LogIndex routedThrough_ = 0;
  // Newest first.
  LogEntries readAhead_;
  // The event of the next change has been returned, and its `invalidate` may follow.
  bool eventReturned_ = false;
  bool invalidated_ = false;
  Builder event_;
};

}  // namespace mayfly
