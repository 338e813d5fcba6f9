// Consumers: this member's change streams as an operator sees them, and those that have lately ended.
// Usable on any thread. The list's mutex is taken before a consumer's.
#pragma once

#include <list>
#include <mutex>
#include <string>
#include <vector>

#include "changestream/resume_token.hpp"
#include "core/clock.hpp"

namespace mayfly {

class ChangeStream;
class Consumers;

struct ConsumerReport {
  std::string appName;
  // "host:port"
  std::string address;
  Namespace scope;
  // The stages after $changeStream, as {filter: ...}.
  Document filter;
  Date openedAt;

  // The last token that the client was given.
  std::optional<ResumeToken> position;
  Date lastBatchAt;
  int64_t events = 0;
  // The connection was lost during its last getMore.
  bool isDisconnected = false;
  // 0 if it has caught up.
  LogIndex oldestUnread = 0;

  // Empty while it is open.
  std::string cause;
  std::string error;
  Date endedAt;
};

// Lists a stream for as long as it lives.
class Consumer {
 public:
  Consumer(Consumers& all, ConsumerReport opened);
  Consumer(const Consumer&) = delete;
  Consumer& operator=(const Consumer&) = delete;
  ~Consumer();

  // The stream outlives this object.
  void follow(const ChangeStream& stream);
  void noteBatch(const ResumeToken& position, int64_t events, bool isDisconnected);
  // The first cause stands.
  void noteEnd(std::string_view cause, std::string_view error = {});

  // These never change.
  const std::string& appName() const { return report_.appName; }
  const std::string& address() const { return report_.address; }
  const Namespace& scope() const { return report_.scope; }

 private:
  friend Consumers;

  ConsumerReport report() const;
  LogIndex oldestUnread() const;

  Consumers& all_;
  std::list<const Consumer*>::iterator place_;
  mutable std::mutex mutex_;
  ConsumerReport report_;
  const ChangeStream* stream_ = nullptr;
};

class Consumers {
 public:
  // The open ones in order of opening, then the ended ones.
  std::vector<ConsumerReport> reports() const;
  // Of the streams that are behind, in order.
  std::vector<LogIndex> oldestUnreadEntries() const;
  void forgetEndedBefore(Date cutoff);

 private:
  friend Consumer;

  void addEnded(ConsumerReport report);

  mutable std::mutex mutex_;
  std::list<const Consumer*> open_;
  // Oldest first.
  std::list<ConsumerReport> ended_;
};

}  // namespace mayfly
