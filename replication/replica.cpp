#include "replication/replica.hpp"

#include "replication/driver/driver.hpp"

namespace mayfly {
namespace {

using raft::Verdict;

constexpr int64_t kRetryMillis = 5;
constexpr int64_t kQuorumCheckMillis = 5000;
// For an election, a handover or a new member's vote. Each takes milliseconds if it can happen at all.
constexpr int64_t kPatienceMillis = 3000;
constexpr int64_t kLeavingMillis = 1500;
constexpr int64_t kForeverMillis = int64_t{1} << 50;

Instant fromNow(int64_t millis) { return Instant::now().plusMillis(millis); }

void checkSuccessor(const SetConfig& current, const SetConfig& next) {
  constexpr ErrorCode kIncompatible = ErrorCode::NewReplicaSetConfigurationIncompatible;
  if (next.version <= current.version) {
    fail(kIncompatible, "The new configuration's version, {}, must be greater than the current one, {}", next.version,
         current.version);
  }
  if (next.setId() != current.setId()) fail(kIncompatible, "New and old configurations differ in replica set ID");
  int64_t changedVoters = 0;
  for (const MemberConfig& member : current.members) {
    const auto kept = std::ranges::find(next.members, member.id, &MemberConfig::id);
    const MemberConfig* sameHost = next.find(member.host);
    if (sameHost != nullptr && sameHost->id != member.id)
      fail(kIncompatible, "The member {} must keep its _id, {}", member.host, member.id);
    if (member.votes && (kept == next.members.end() || !kept->votes)) ++changedVoters;
  }
  const int64_t keptVoters = static_cast<int64_t>(current.voters()) - changedVoters;
  if (changedVoters + static_cast<int64_t>(next.voters()) - keptVoters > 1)
    fail(kIncompatible, "Non force replica set reconfig can only add or remove at most 1 voting member");
}

}  // namespace

Replica::Replica(Engine& engine, Options options, Hooks hooks)
    : options_(std::move(options)),
      hooks_(std::move(hooks)),
      acknowledgements_(engine),
      driver_(std::make_unique<Driver>(*this, engine)) {}

Replica::~Replica() = default;

void Replica::start(std::optional<SavedState> saved) { driver_->start(std::move(saved)); }
void Replica::stop() { driver_->transport().stop(); }

void Replica::adopt(int socket, std::shared_ptr<TlsSession> tls, std::string peer) {
  driver_->transport().adopt(socket, std::move(tls), std::move(peer));
}

std::shared_ptr<const SetView> Replica::view() const {
  const std::lock_guard lock(viewMutex_);
  return view_;
}

void Replica::publish(SetView view) {
  state_ = view.state;
  const int64_t term = view.term;
  if (term != 0) primaryTerm_ = term;
  auto shared = std::make_shared<const SetView>(std::move(view));
  {
    const std::lock_guard lock(viewMutex_);
    view_.swap(shared);
  }
  hooks_.onViewChanged();
  // Only now: a driver passes over a refusal that bears a topology version it knows, and would retry here.
  primaryTerm_ = term;
}

void Replica::withDriver(Operation& operation, const std::function<void(Driver&)>& work) {
  struct Errand {
    std::mutex mutex;
    // Null once the operation has given up, since the work refers to its stack.
    const std::function<void(Driver&)>* work = nullptr;
    // A copy, so that no exception object is shared between threads.
    std::optional<Error> failure;
    std::atomic<bool> isDone{false};
    WaitList done;
  };
  const auto errand = std::make_shared<Errand>();
  errand->work = &work;
  const auto withdraw = [](Errand* pending) {
    const std::lock_guard lock(pending->mutex);
    pending->work = nullptr;
  };
  const std::unique_ptr<Errand, decltype(withdraw)> withdrawal(errand.get(), withdraw);
  driver_->transport().post([this, errand] {
    try {
      const std::lock_guard lock(errand->mutex);
      if (errand->work != nullptr) (*errand->work)(*driver_);
    } catch (const Error& error) {
      errand->failure = error;
    }
    errand->isDone = true;
    errand->done.wakeAll();
  });
  errand->done.wait(operation, Instant::never(), [&] { return errand->isDone.load(); });
  if (errand->failure) throw Error(*errand->failure);
}

bool Replica::retry(Operation& operation, Instant until, const std::function<bool(Driver&)>& work) {
  for (bool isDone = false;; operation.sleepUntil(fromNow(kRetryMillis))) {
    withDriver(operation, [&](Driver& driver) { isDone = work(driver); });
    if (isDone || Instant::now() >= until) return isDone;
  }
}

SetStatus Replica::status(Operation& operation) {
  SetStatus status;
  withDriver(operation, [&](Driver& driver) { status = driver.status(); });
  return status;
}

SavedState Replica::save(Operation& operation, bool withHistory) {
  SavedState saved;
  withDriver(operation, [&](Driver& driver) { saved = driver.save(withHistory); });
  return saved;
}

std::optional<std::string> Replica::greet(Operation& operation, DocView greeting, Document& reply) {
  std::optional<std::string> peer;
  withDriver(operation, [&](Driver& driver) { peer = driver.greet(greeting, reply); });
  return peer;
}

void Replica::confirmLeadership(Operation& operation, int64_t term) {
  std::optional<raft::ReadId> read;
  withDriver(operation, [&](Driver& driver) { read = driver.requestRead(); });
  if (!read) fail(ErrorCode::NotWritablePrimary, "Primary stepped down while waiting for a linearizable read");
  acknowledgements_.awaitRead(operation, term, *read);
}

std::vector<Answer> Replica::ask(Operation& operation, std::span<const std::string> members, const Document& command,
                                 int64_t timeoutMillis) {
  struct Poll {
    std::vector<Answer> answers;
    std::atomic<size_t> received{0};
    WaitList complete;
  };
  const auto poll = std::make_shared<Poll>();
  poll->answers.resize(members.size());
  for (size_t at = 0; at < members.size(); ++at) {
    driver_->transport().ask(members[at], command, timeoutMillis, [poll, at](Answer answer) {
      poll->answers[at] = std::move(answer);
      ++poll->received;
      poll->complete.wakeAll();
    });
  }
  poll->complete.wait(operation, Instant::never(), [&] { return poll->received == members.size(); });
  return std::move(poll->answers);
}

std::string Replica::findSelf(Operation& operation, const SetConfig& config, bool areAllNew) {
  const std::vector<std::string> hosts = config.hosts();
  std::string self = options_.advertised.empty() ? "" : HostAndPort(options_.advertised).text();
  // The only member's name may be one that only its clients can resolve.
  if (self.empty() && hosts.size() == 1 && HostAndPort(hosts.front()).port == options_.port) return hosts.front();
  const std::vector<Answer> answers = ask(operation, hosts, Driver::question(), kQuorumCheckMillis);
  for (size_t at = 0; at < hosts.size(); ++at) {
    if (answers[at].reply["incarnation"].toUuid() != driver_->incarnation() || self == hosts[at]) continue;
    if (self.empty()) {
      self = hosts[at];
    } else if (config.find(self) != nullptr) {
      fail(ErrorCode::InvalidReplicaSetConfig, "The hosts {} and {} both map to this node", self, hosts[at]);
    }
  }
  if (config.find(self) == nullptr)
    fail(ErrorCode::InvalidReplicaSetConfig, "No host described in new configuration maps to this node");
  for (size_t at = 0; areAllNew && at < hosts.size(); ++at) {
    if (hosts[at] == self) continue;
    const auto& [reply, failure, isDistrust] = answers[at];
    if (!failure.empty())
      fail(ErrorCode::NodeNotFound, "replSetInitiate quorum check failed: {} failed with {}", hosts[at], failure);
    if (!reply["set"].isIdenticalTo(config.name) || reply["isInitiated"].isTruthy()) {
      fail(ErrorCode::NewReplicaSetConfigurationIncompatible,
           "{} was not started with --replSet {}, or already has a configuration", hosts[at], config.name);
    }
  }
  return self;
}

void Replica::initiate(Operation& operation, const SetConfig& config) {
  const std::string self = findSelf(operation, config, true);
  if (config.find(self)->priority == 0)
    fail(ErrorCode::InvalidReplicaSetConfig, "This node, {}, is not electable under the new configuration", self);
  withDriver(operation, [&](Driver& driver) { driver.initiate(config, self); });
}

void Replica::reconfigure(Operation& operation, SetConfig config, bool force) {
  const auto before = view();
  if (force) {
    config.version = std::max(config.version, before->config->version + 1);
  } else {
    checkSuccessor(*before->config, config);
  }
  const std::string self = before->self.empty() ? findSelf(operation, config, false) : before->self;
  const bool isStarted = retry(operation, fromNow(kPatienceMillis), [&](Driver& driver) {
    if (driver.config()->version >= config.version)
      fail(ErrorCode::ConfigurationInProgress, "Another reconfiguration has overtaken this one");
    const Verdict verdict =
        force && !driver.isLeader() ? driver.forceFounding(config, self) : driver.reconfigure(config);
    if (verdict == Verdict::Invalid)
      fail(ErrorCode::NodeNotFound, "No host described in the new configuration maps to this node");
    if (verdict == Verdict::NotLeader && !force) fail(ErrorCode::NotWritablePrimary, "not primary");
    return verdict == Verdict::Started;
  });
  if (!isStarted && primaryTerm() == 0)
    fail(ErrorCode::NotWritablePrimary, "The set has a primary, {}: reconfigure it there", view()->primary);
  if (!isStarted) {
    fail(ErrorCode::CurrentConfigNotCommittedYet,
         "A majority has yet to catch up with the current configuration, so it cannot be changed");
  }
  const auto isCommitted = [&](Driver& driver) {
    return driver.config()->version >= config.version && driver.isConfigCommitted();
  };
  if (!retry(operation, fromNow(kPatienceMillis), isCommitted))
    fail(ErrorCode::NodeNotFound, "The members of the new configuration have not all answered");
  // Votes follow by themselves as members catch up. A new member that is running does so in milliseconds.
  retry(operation, fromNow(kLeavingMillis), [](Driver& driver) { return driver.isConverged() || !driver.isLeader(); });
}

void Replica::stepDown(Operation& operation, int64_t freezeMillis, int64_t catchUpMillis, bool force) {
  if (primaryTerm() == 0) fail(ErrorCode::NotWritablePrimary, "not primary so can't step down");
  // Frozen first, or the successor could hand straight back to a member of higher priority.
  const auto handOver = [&](Driver& driver) {
    driver.freeze(freezeMillis);
    if (driver.isLeader()) driver.handOver();
    return !driver.isLeader();
  };
  const int64_t handoverMillis = view()->config->members.size() > 1 ? view()->config->electionTimeoutMillis : 0;
  if (retry(operation, fromNow(std::max(catchUpMillis, std::min(handoverMillis, kLeavingMillis))), handOver)) return;
  if (!force) {
    withDriver(operation, [](Driver& driver) { driver.freeze(0); });
    fail(ErrorCode::ExceededTimeLimit,
         "No electable secondaries caught up. Please use the replSetStepDown command with the argument {{force: true}} "
         "to force node to step down.");
  }
  retry(operation, Instant::never(), [](Driver& driver) {
    if (driver.isLeader()) driver.resign();
    return !driver.isLeader();
  });
}

void Replica::stepUp(Operation& operation) {
  const auto current = view();
  const MemberConfig* own = current->config->find(current->self);
  const auto tryToLead = [](Driver& driver) {
    driver.askToLead();
    return driver.isPrimary();
  };
  if (own == nullptr || own->priority == 0 || !retry(operation, fromNow(kPatienceMillis), tryToLead))
    fail(ErrorCode::CommandFailed, "Election failed.");
}

void Replica::freeze(Operation& operation, int64_t millis) {
  withDriver(operation, [&](Driver& driver) {
    if (driver.isLeader()) fail(ErrorCode::NotSecondary, "cannot freeze node when primary or running for election");
    driver.freeze(millis);
  });
}

void Replica::leave(Operation& operation) {
  retry(operation, fromNow(kLeavingMillis), [](Driver& driver) {
    driver.freeze(kForeverMillis);
    if (!driver.isLeader() || !driver.hasRunningHeir()) return true;
    driver.handOver();
    return false;
  });
}

}  // namespace mayfly
