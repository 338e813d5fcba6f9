#include "storage/transaction.hpp"

#include "storage/engine.hpp"

namespace mayfly {
namespace {

constexpr size_t kMostInlineSteps = 64;

[[noreturn]] void failWriteConflict() {
  fail(ErrorCode::WriteConflict,
       "Write conflict: another operation has written the same data. Please retry your operation or multi-document "
       "transaction.");
}

bool changedSince(const Collection& then, const Collection& now, const RecordWrite& write) {
  if (&then == &now) return false;
  if (then.schemaRef() != now.schemaRef()) return true;
  if (const Document* seen = write.before ? then.records().find(write.record) : nullptr) {
    const Document* current = now.records().find(write.record);
    if (current == nullptr || !current->isSameAs(*seen)) return true;
  }
  for (const auto& [at, keys] : write.indexChanges) {
    if (!now.schema().indexes[at]->refusesDuplicates()) continue;
    for (const ByteKey& key : keys.added) {
      if (then.indexes()[at].find(key.view()) != now.indexes()[at].find(key.view())) return true;
    }
  }
  return false;
}

}  // namespace

Transaction::~Transaction() {
  if (!holdings_.collections.empty()) WriterLock(engine_).intents().release(holdings_);
}

bool Transaction::isLarge() const { return steps_.size() > kMostInlineSteps; }

void Transaction::claim(Operation& operation, const Schema& schema, const RecordWrite& write) {
  // Nobody else can see a collection that this transaction has created.
  if (hasCreated(schema.ns)) return;
  WriterLock lock(engine_, operation);
  const auto latest = engine_.latest();
  const Collection* now = latest->find(schema.ns);
  if (now == nullptr || changedSince(*base_->find(schema.ns), *now, write) ||
      lock.intents().blocks(schema, write, &holdings_)) {
    lock.unlock();
    failWriteConflict();
  }
  lock.intents().claim(schema, write, holdings_);
}

WriteOutcome Transaction::write(Operation& operation, const Ref<const Schema>& schema, std::span<RecordWrite> writes,
                                std::span<const StatementResult> /*results*/) {
  if (schema->capped) {
    fail(ErrorCode::OperationNotSupportedInTransaction,
         "Collection '{}' is a capped collection. Writes in transactions are not allowed on capped collections.",
         schema->ns.text());
  }
  WriteOutcome outcome;
  for (RecordWrite& write : writes) {
    bytes_ += sizeof(RecordStep) + write.before.size() + write.after.size();
    if (bytes_ > maxBytes_) {
      fail(ErrorCode::TransactionTooLargeForCache, "transaction is too large: its writes exceed {} bytes", maxBytes_);
    }
    claim(operation, *schema, write);
    outcome.duplicate = branch_->find(schema->ns)->findDuplicate(write);
    if (outcome.duplicate) break;
    if (write.record == 0) write.record = engine_.newRecordId();
    unshare(branch_).edit(schema->ns).apply(write);
    steps_.emplace_back(RecordStep{schema, write});
    ++outcome.applied;
  }
  return outcome;
}

void Transaction::changeCatalog(Operation& /*operation*/, const CatalogPlan& plan) {
  for (CatalogStep& step : plan(*branch_)) {
    const Namespace& ns = step.change.ns();
    if (step.change.kind == ChangeKind::Create) {
      if (engine_.latest()->find(ns) != nullptr) failWriteConflict();
    } else if (!hasCreated(ns) || !branch_->find(ns)->records().empty()) {
      fail(ErrorCode::OperationNotSupportedInTransaction,
           "Cannot create new indexes on existing or non-empty collection {} in a multi-document transaction.",
           ns.text());
    }
    unshare(branch_).applyCatalogChange(step.change, step.built);
    steps_.emplace_back(std::move(step));
  }
}

void Transaction::commit(Operation& operation, const SessionId& session, int64_t txnNumber) {
  if (steps_.empty()) return;
  if (isLarge()) operation.expectLongWork();
  Commit commit(engine_, operation);
  for (auto& step : steps_) {
    if (auto* record = std::get_if<RecordStep>(&step)) {
      commit.add(record->schema, record->write);
      continue;
    }
    auto& [change, built] = std::get<CatalogStep>(step);
    if (change.kind == ChangeKind::Create && commit.draft().find(change.ns()) != nullptr) failWriteConflict();
    commit.add(std::move(change), std::move(built));
  }
  auto record = makeRef<SessionRecord>();
  record->session = session;
  record->txnNumber = txnNumber;
  record->isTransaction = true;
  commit.recordSession(std::move(record));
  commit.intents().release(holdings_);
  commit.publish();
}

}  // namespace mayfly
