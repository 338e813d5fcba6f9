#include "storage/live_workspace.hpp"

#include "storage/engine.hpp"

namespace mayfly {
namespace {

void trimCapped(Commit& commit, const Ref<const Schema>& schema) {
  while (commit.draft().find(schema->ns)->exceedsCap()) {
    const auto oldest = commit.draft().find(schema->ns)->records().first();
    RecordWrite removal(*schema, oldest.key(), oldest.value(), {});
    commit.add(schema, removal);
  }
}

// Keeps new transactions out of the collections that a catalog change is waiting for.
class CatalogWait {
 public:
  explicit CatalogWait(Engine& engine) : engine_(engine) {}
  CatalogWait(const CatalogWait&) = delete;
  CatalogWait& operator=(const CatalogWait&) = delete;
  ~CatalogWait() {
    if (awaited_.empty()) return;
    WriterLock lock(engine_);
    for (const Namespace& ns : awaited_) lock.intents().endCatalogWait(ns);
  }

  bool isNeededFor(const std::vector<CatalogStep>& steps, Intents& intents) {
    bool needed = false;
    for (const CatalogStep& step : steps) {
      const Namespace& ns = step.change.ns();
      if (!intents.isWrittenByTransaction(ns)) continue;
      needed = true;
      if (std::find(awaited_.begin(), awaited_.end(), ns) != awaited_.end()) continue;
      awaited_.push_back(ns);
      intents.beginCatalogWait(ns);
    }
    return needed;
  }

 private:
  Engine& engine_;
  std::vector<Namespace> awaited_;
};

void waitForTransaction(Commit& commit, Operation& operation) {
  const uint64_t releases = commit.intents().releases();
  commit.unlock();
  commit.intents().waitForRelease(operation, releases);
}

}  // namespace

Ref<const Snapshot> LiveWorkspace::snapshot() { return engine_.latest(); }

WriteOutcome LiveWorkspace::write(Operation& operation, const Ref<const Schema>& schema, std::span<RecordWrite> writes,
                                  std::span<const StatementResult> results) {
  if (guard_ != nullptr) guard_->admit(operation, writes);
  hasWritten_ = true;
  Commit commit(engine_, operation);
  WriteOutcome outcome;
  for (RecordWrite& write : writes) {
    const Collection* collection = commit.draft().findUnchanged(schema);
    if (collection == nullptr || !collection->isCurrent(write)) break;
    if (commit.intents().blocks(*schema, write)) {
      if (outcome.applied == 0) waitForTransaction(commit, operation);
      break;
    }
    outcome.duplicate = collection->findDuplicate(write);
    if (outcome.duplicate) break;
    writes.size() == 1 && !schema->capped ? commit.addSole(schema, write) : commit.add(schema, write);
    if (schema->capped && !write.before) trimCapped(commit, schema);
    ++outcome.applied;
  }
  if (outcome.applied == 0) return outcome;
  if (!results.empty()) {
    auto record = makeRef<SessionRecord>();
    record->session = session_;
    record->txnNumber = txnNumber_;
    record->results.assign(results.data(), results.data() + outcome.applied);
    commit.recordSession(std::move(record));
  }
  commit.publish();
  return outcome;
}

void LiveWorkspace::changeCatalog(Operation& operation, const CatalogPlan& plan) {
  hasWritten_ = true;
  CatalogWait wait(engine_);
  while (true) {
    Commit commit(engine_, operation);
    std::vector<CatalogStep> steps = plan(commit.draft());
    if (steps.empty()) return;
    if (wait.isNeededFor(steps, commit.intents())) {
      waitForTransaction(commit, operation);
      continue;
    }
    for (auto& [change, built] : steps) {
      if (change.kind == ChangeKind::Insert) {
        RecordWrite insert(*change.schema, 0, {}, change.after);
        commit.add(change.schema, insert);
      } else {
        commit.add(std::move(change), std::move(built));
      }
    }
    return commit.publish();
  }
}

}  // namespace mayfly
