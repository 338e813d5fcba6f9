// The workspace of a command outside a transaction: each call that changes something is one log entry.
// A write that meets a transaction's write waits for that transaction to end. Belongs to one operation.
#pragma once

#include "storage/growth_guard.hpp"
#include "storage/workspace.hpp"

namespace mayfly {

class Engine;

class LiveWorkspace final : public Workspace {
 public:
  explicit LiveWorkspace(Engine& engine, GrowthGuard* guard = nullptr) : engine_(engine), guard_(guard) {}

  // Statement results are recorded under this number from now on.
  void makeRetryable(const SessionId& session, int64_t txnNumber) {
    session_ = session;
    txnNumber_ = txnNumber;
  }

  bool hasWritten() const { return hasWritten_; }

  Ref<const Snapshot> snapshot() override;
  bool isTransaction() const override { return false; }
  WriteOutcome write(Operation& operation, const Ref<const Schema>& schema, std::span<RecordWrite> writes,
                     std::span<const StatementResult> results) override;
  void changeCatalog(Operation& operation, const CatalogPlan& plan) override;

 private:
  Engine& engine_;
  GrowthGuard* guard_;
  SessionId session_;
  int64_t txnNumber_ = 0;
  bool hasWritten_ = false;
};

}  // namespace mayfly
