// Logical sessions, and the transaction or retryable write that each is at.
//
// A command with a `txnNumber` leases its session, and only the holder of the lease touches its TxnState. Whoever
// wants to abort a leased session's transaction interrupts the holder, which aborts it on letting go.
// Sessions is usable on any thread.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <unordered_set>

#include "core/wait_list.hpp"
#include "server/state/cursors.hpp"
#include "server/state/parameters.hpp"
#include "storage/transaction.hpp"

namespace mayfly {

struct TxnState {
  enum class Phase : uint8_t { RetryableWrite, InProgress, Committed, Aborted };

  int64_t number = -1;
  Phase phase = Phase::RetryableWrite;
  // These describe the latest transaction, which is null unless it is in progress.
  std::unique_ptr<Transaction> transaction;
  ApiParameters api;
  Date startedAt;
  Instant deadline;
  bool readsLocal = true;
  bool hasOpenedCursors = false;
  // Read from the data, which does not hold `api`.
  bool isRestored = false;
};

class Sessions {
  struct Session;

 public:
  class Lease {
   public:
    // Waits while another command holds the session.
    Lease(Sessions& all, const SessionId& id, Operation& operation);
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;
    ~Lease();

    TxnState& state() const;
    // What the session did under another primary, or in an earlier reign, counts only as far as the data shows it.
    void enterTerm(int64_t term);
    // Both abort a transaction of a lower number that is still in progress.
    void beginRetryableWrite(int64_t number);
    void beginTransaction(int64_t number, const ApiParameters& api,
                          const std::function<Ref<const Snapshot>()>& takeBase);
    // Throws unless that transaction is in progress, or is committed and `isCommit`.
    void continueTransaction(int64_t number, const ApiParameters& api, bool isCommit) const;
    void commit();
    // Does nothing unless a transaction is in progress.
    void abort();

   private:
    void refuseOlder(int64_t number) const;

    Sessions& all_;
    Operation& operation_;
    std::shared_ptr<Session> session_;
  };

  Sessions(Engine& engine, Cursors& cursors, const Parameters& parameters)
      : engine_(engine), cursors_(cursors), parameters_(parameters) {}

  // Starts the session, or puts off its expiry. Throws TooManyLogicalSessions.
  void touch(const SessionId& id);
  // Ends their transactions and cursors.
  void kill(const std::vector<SessionId>& ids);
  // The same, and forgets them. A primary also forgets what they have written.
  void end(const std::vector<SessionId>& ids, Operation& operation, bool isPrimary);
  void abortOverdueTransactions();
  // On stepping down.
  void abortAllTransactions();
  void endExpired(Operation& operation, bool isPrimary);

  size_t count() const;
  // `visit` runs under the mutex. The state is null while the session is leased.
  void forEach(const std::function<void(const SessionId& id, Instant lastUse, const TxnState*)>& visit) const;

  struct Totals {
    std::atomic<int64_t> started{0};
    std::atomic<int64_t> committed{0};
    std::atomic<int64_t> aborted{0};
  };
  const Totals& totals() const { return totals_; }

 private:
  struct Session {
    SessionId id;
    Instant lastUse;
    Operation* holder = nullptr;
    bool mustAbort = false;
    int64_t term = 0;
    WaitList released;
    TxnState state;
  };
  struct IdHash {
    size_t operator()(const SessionId& id) const { return std::hash<std::string_view>()(id.view()); }
  };

  const std::shared_ptr<Session>& touchLocked(const SessionId& id);
  void abortLocked(Session& session, ErrorCode reason, std::vector<std::unique_ptr<Transaction>>& ended);
  std::unique_ptr<Transaction> finish(Session& session, TxnState::Phase phase);

  Engine& engine_;
  Cursors& cursors_;
  const Parameters& parameters_;
  mutable std::mutex mutex_;
  std::unordered_map<SessionId, std::shared_ptr<Session>, IdHash> sessions_;
  // The transactions in progress as of their sessions' last release, with their deadlines.
  std::unordered_map<std::shared_ptr<Session>, Instant> open_;
  Totals totals_;
};

}  // namespace mayfly
