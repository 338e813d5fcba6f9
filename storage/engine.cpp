#include "storage/engine.hpp"

namespace mayfly {
namespace {

// Most commits take a microsecond or two, far less than a move to another thread.
constexpr int64_t kSpinMicros = 50;

size_t historyBytes(const LogEntry& entry) {
  size_t bytes = sizeof entry + entry.changes.capacity() * sizeof(Change) + entry.endedSessions.size() * sizeof(Uuid);
  for (const Change& change : entry.changes) {
    bytes += change.before.size() + change.after.size() + change.detail.size();
    if (!change.isRecordChange()) bytes += sizeof(Schema) + change.schema->options.size();
  }
  if (entry.session) bytes += sizeof(SessionRecord) + entry.session->results.capacity() * sizeof(StatementResult);
  return bytes;
}

ChangeKind kindOf(const RecordWrite& write) {
  if (!write.before) return ChangeKind::Insert;
  return write.after ? ChangeKind::Update : ChangeKind::Delete;
}

}  // namespace

Engine::Engine(Options options) : log_(options.historyBytes) {
  auto root = makeRef<Snapshot>();
  auto founding = makeRef<LogEntry>();
  root->wallTime = founding->wallTime = wallClockNow();
  // A term from the clock keeps election ids rising across restarts, which drivers insist on.
  root->position = founding->position = {root->wallTime.millis, 1, clock_.tick(root->wallTime)};
  founding->bytes = historyBytes(*founding);
  LogEntries evicted;
  log_.append(std::move(founding), evicted);
  root_.publish(std::move(root));
}

Ref<const Snapshot> Engine::reach(Operation& operation, Timestamp time) {
  if (auto snapshot = latest(); snapshot->position.timestamp >= time) return snapshot;
  if (time > clock_.now()) {
    fail(ErrorCode::InvalidOptions,
         "readConcern: the requested cluster time must not be greater than the current clusterTime");
  }
  Commit(*this, operation).publish();
  return latest();
}

WriterLock::WriterLock(Engine& engine, Operation& operation)
    : engine_(engine), lock_(engine.writer_, std::try_to_lock) {
  if (lock_.owns_lock()) return;
  for (const Instant start = Instant::now(); Instant::now().microsSince(start) < kSpinMicros;) {
    if (lock_.try_lock()) return;
  }
  operation.expectLongWork();
  lock_.lock();
}

Commit::Commit(Engine& engine, Operation& operation)
    : WriterLock(engine, operation), draft_(makeRef<Snapshot>(*engine.latest())) {}

void Commit::add(const Ref<const Schema>& schema, RecordWrite& write) {
  if (write.record == 0) write.record = engine().newRecordId();
  draft_->edit(schema->ns).apply(write);
  entry_->changes.push_back({kindOf(write), schema, {}, write.record, write.before, write.after, write.diff});
}

void Commit::add(Change catalogChange, std::vector<Index> built) {
  const bool isDrop = catalogChange.kind == ChangeKind::Drop;
  if (isDrop || catalogChange.kind == ChangeKind::DropIndexes) {
    displaced_.push_back({Ref<const Collection>::share(draft_->find(catalogChange.ns())), isDrop});
  }
  draft_->applyCatalogChange(catalogChange, std::move(built));
  entry_->changes.push_back(std::move(catalogChange));
}

void Commit::recordSession(Ref<SessionRecord> record) {
  entry_->session = record;
  draft_->recordSession(std::move(record));
}

void Commit::endSession(const Uuid& session) {
  if (draft_->sessions.erase(session.view())) entry_->endedSessions.push_back(session);
}

void Commit::publish() {
  Engine& owner = engine();
  draft_->wallTime = entry_->wallTime = wallClockNow();
  ++draft_->position.index;
  // The oplog gives each change a time of its own, of which the entry's is the last.
  for (size_t change = 1; change < entry_->changes.size(); ++change) owner.clock_.tick(entry_->wallTime);
  draft_->position.timestamp = owner.clock_.tick(entry_->wallTime);
  entry_->position = draft_->position;
  entry_->bytes = historyBytes(*entry_);
  for (auto& [collection, dropped] : displaced_) owner.dropped_.add(std::move(collection), dropped);

  // These two are freed after the lock is released.
  LogEntries evicted;
  owner.log_.append(std::move(entry_), evicted);
  const Ref<const Snapshot> replaced = owner.root_.publish(std::move(draft_));
  unlock();
  if (owner.listener_ != nullptr) owner.listener_->onCommit();
}

}  // namespace mayfly
