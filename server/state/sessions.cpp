#include "server/state/sessions.hpp"

#include "storage/engine.hpp"

namespace mayfly {

using Phase = TxnState::Phase;

Sessions::Lease::Lease(Sessions& all, const SessionId& id, Operation& operation) : all_(all), operation_(operation) {
  const auto tryToHold = [&] {
    const std::lock_guard lock(all_.mutex_);
    if (!session_) session_ = all_.touchLocked(id);
    if (session_->holder != nullptr) return false;
    session_->holder = &operation;
    return true;
  };
  if (!tryToHold()) session_->released.wait(operation, Instant::never(), tryToHold);
}

Sessions::Lease::~Lease() {
  std::unique_ptr<Transaction> aborted;
  {
    const std::lock_guard lock(all_.mutex_);
    session_->holder = nullptr;
    if (std::exchange(session_->mustAbort, false)) aborted = all_.finish(*session_, Phase::Aborted);
    if (state().transaction) {
      all_.open_[session_] = state().deadline;
    } else if (!all_.open_.empty()) {
      all_.open_.erase(session_);
    }
  }
  session_->released.wakeAll();
}

TxnState& Sessions::Lease::state() const { return session_->state; }

void Sessions::Lease::enterTerm(int64_t term) {
  if (std::exchange(session_->term, term) == term) return;
  abort();
  state() = {};
  const auto latest = all_.engine_.latest();
  if (const auto* record = latest->sessions.find(session_->id.view())) {
    state().number = (*record)->txnNumber;
    state().phase = (*record)->isTransaction ? Phase::Committed : Phase::RetryableWrite;
    state().isRestored = true;
  }
}

void Sessions::Lease::refuseOlder(int64_t number) const {
  if (number >= state().number) return;
  fail(ErrorCode::TransactionTooOld,
       "Cannot use txnNumber {} on session {} because a newer one, {}, has already started", number,
       session_->id.text(), state().number);
}

void Sessions::Lease::beginRetryableWrite(int64_t number) {
  refuseOlder(number);
  if (number == state().number && state().phase != Phase::RetryableWrite) {
    fail(ErrorCode::IncompleteTransactionHistory,
         "txnNumber {} belongs to a transaction, so every command must have autocommit: false", number);
  }
  abort();
  state().number = number;
  state().phase = Phase::RetryableWrite;
}

void Sessions::Lease::beginTransaction(int64_t number, const ApiParameters& api,
                                       const std::function<Ref<const Snapshot>()>& takeBase) {
  refuseOlder(number);
  if (number == state().number) {
    fail(ErrorCode::ConflictingOperationInProgress,
         "Cannot start a transaction at txnNumber {}, which this session has already used", number);
  }
  abort();
  const auto mostBytes = static_cast<size_t>(all_.parameters_.transactionSizeLimitBytes.load());
  state() = {
      number, Phase::InProgress, std::make_unique<Transaction>(all_.engine_, takeBase(), mostBytes),
      api,    wallClockNow(),    Instant::now().plusMillis(all_.parameters_.transactionLifetimeLimitSeconds * 1000)};
  ++all_.totals_.started;
}

void Sessions::Lease::continueTransaction(int64_t number, const ApiParameters& api, bool isCommit) const {
  refuseOlder(number);
  if (number != state().number || state().phase == Phase::RetryableWrite) {
    fail(ErrorCode::NoSuchTransaction,
         "Given transaction number {} does not match any in-progress transactions. The active transaction number is {}",
         number, state().number);
  }
  if (state().phase == Phase::Aborted)
    fail(ErrorCode::NoSuchTransaction, "Transaction with {{ txnNumber: {} }} has been aborted.", number);
  if (state().phase == Phase::Committed && !isCommit)
    fail(ErrorCode::TransactionCommitted, "Transaction with {{ txnNumber: {} }} has been committed.", number);
  if (api != state().api && !state().isRestored)
    fail(ErrorCode::APIMismatchError,
         "API parameter mismatch: a transaction's commands must all use the parameters of its first");
}

void Sessions::Lease::commit() {
  if (!state().transaction) return;
  state().transaction->commit(operation_, session_->id, state().number);
  all_.finish(*session_, Phase::Committed);
}

void Sessions::Lease::abort() {
  if (state().transaction && state().transaction->isLarge()) operation_.expectLongWork();
  all_.finish(*session_, Phase::Aborted);
}

std::unique_ptr<Transaction> Sessions::finish(Session& session, Phase phase) {
  TxnState& state = session.state;
  if (!state.transaction) return nullptr;
  state.phase = phase;
  ++(phase == Phase::Committed ? totals_.committed : totals_.aborted);
  if (state.hasOpenedCursors)
    cursors_.killIf([&](const Cursor& cursor) { return cursor.txnNumber && cursor.session == session.id; });
  return std::move(state.transaction);
}

const std::shared_ptr<Sessions::Session>& Sessions::touchLocked(const SessionId& id) {
  auto found = sessions_.find(id);
  if (found == sessions_.end()) {
    if (static_cast<int64_t>(sessions_.size()) >= parameters_.maxSessions) {
      fail(ErrorCode::TooManyLogicalSessions,
           "Unable to add session {} because the number of active sessions is too high", id.text());
    }
    found = sessions_.emplace(id, std::make_shared<Session>()).first;
    found->second->id = id;
  }
  found->second->lastUse = Instant::now();
  return found->second;
}

void Sessions::touch(const SessionId& id) {
  const std::lock_guard lock(mutex_);
  touchLocked(id);
}

void Sessions::abortLocked(Session& session, ErrorCode reason, std::vector<std::unique_ptr<Transaction>>& ended) {
  if (session.holder == nullptr) return ended.push_back(finish(session, Phase::Aborted));
  session.mustAbort = true;
  session.holder->kill(reason);
}

void Sessions::kill(const std::vector<SessionId>& ids) {
  const std::unordered_set<SessionId, IdHash> selected(ids.begin(), ids.end());
  cursors_.killIf([&](const Cursor& cursor) { return cursor.session && selected.contains(*cursor.session); });
  std::vector<std::unique_ptr<Transaction>> ended;
  const std::lock_guard lock(mutex_);
  for (const SessionId& id : selected) {
    const auto found = sessions_.find(id);
    if (found == sessions_.end()) continue;
    abortLocked(*found->second, ErrorCode::Interrupted, ended);
    open_.erase(found->second);
  }
}

void Sessions::end(const std::vector<SessionId>& ids, Operation& operation, bool isPrimary) {
  constexpr size_t kSessionsPerCommit = 64;
  kill(ids);
  for (size_t start = 0; start < ids.size(); start += kSessionsPerCommit) {
    const std::span some(ids.data() + start, std::min(kSessionsPerCommit, ids.size() - start));
    operation.tick(kSessionsPerCommit);
    {
      const std::lock_guard lock(mutex_);
      for (const SessionId& id : some) sessions_.erase(id);
    }
    if (!isPrimary) continue;
    Commit commit(engine_, operation);
    for (const SessionId& id : some) commit.endSession(id);
    if (!commit.isEmpty()) commit.publish();
  }
}

void Sessions::abortOverdueTransactions() {
  const Instant now = Instant::now();
  std::vector<std::unique_ptr<Transaction>> ended;
  const std::lock_guard lock(mutex_);
  std::erase_if(open_, [&](const auto& open) {
    const auto& [session, deadline] = open;
    // A holder checks the deadline itself, and may have begun another transaction by now.
    if (now < deadline || session->holder != nullptr) return false;
    ended.push_back(finish(*session, Phase::Aborted));
    return true;
  });
}

void Sessions::abortAllTransactions() {
  std::vector<std::unique_ptr<Transaction>> ended;
  const std::lock_guard lock(mutex_);
  for (const auto& [id, session] : sessions_) {
    if (session->holder != nullptr || session->state.transaction)
      abortLocked(*session, ErrorCode::InterruptedDueToReplStateChange, ended);
  }
  open_.clear();
}

void Sessions::endExpired(Operation& operation, bool isPrimary) {
  const Instant now = Instant::now();
  // Records that an earlier primary has left start their timeout here.
  const auto latest = engine_.latest();
  for (auto at = latest->sessions.first(); isPrimary && at.valid(); at.next()) {
    const std::lock_guard lock(mutex_);
    const SessionId& id = at.value()->session;
    if (!sessions_.contains(id) && std::ssize(sessions_) < parameters_.maxSessions) touchLocked(id);
  }
  std::vector<SessionId> idle;
  forEach([&](const SessionId& id, Instant lastUse, const TxnState* state) {
    if (state != nullptr && now.millisSince(lastUse) >= parameters_.localLogicalSessionTimeoutMinutes * 60'000)
      idle.push_back(id);
  });
  end(idle, operation, isPrimary);
}

size_t Sessions::count() const {
  const std::lock_guard lock(mutex_);
  return sessions_.size();
}

void Sessions::forEach(const std::function<void(const SessionId&, Instant, const TxnState*)>& visit) const {
  const std::lock_guard lock(mutex_);
  for (const auto& [id, session] : sessions_)
    visit(id, session->lastUse, session->holder == nullptr ? &session->state : nullptr);
}

}  // namespace mayfly
