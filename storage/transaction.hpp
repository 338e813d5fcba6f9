// Transaction: snapshot isolation on a private branch of the root.
//
// Invariants:
// - It holds an intent on every record and unique key that it has written, and nobody had changed those since its
//   snapshot. So its writes can be replayed onto any later root, and that replay is the commit.
// - The branch is only for reading its own writes, and is never published.
//
// Destroying it aborts it. Belongs to one operation at a time.
#pragma once

#include <variant>

#include "storage/intents.hpp"
#include "storage/workspace.hpp"

namespace mayfly {

class Engine;

class Transaction final : public Workspace {
 public:
  Transaction(Engine& engine, Ref<const Snapshot> base, size_t maxBytes)
      : engine_(engine), base_(base), branch_(std::move(base)), maxBytes_(maxBytes) {}
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  ~Transaction();

  Ref<const Snapshot> snapshot() override { return branch_; }
  bool isTransaction() const override { return true; }
  // These throw WriteConflict rather than wait. After any error the transaction must be aborted.
  WriteOutcome write(Operation& operation, const Ref<const Schema>& schema, std::span<RecordWrite> writes,
                     std::span<const StatementResult> results) override;
  // Only creates collections, and indexes on the collections that it has created.
  void changeCatalog(Operation& operation, const CatalogPlan& plan) override;
  void commit(Operation& operation, const SessionId& session, int64_t txnNumber);

  Timestamp readTimestamp() const { return base_->position.timestamp; }
  // Whether ending it, either way, is too much work for an I/O thread.
  bool isLarge() const;

 private:
  struct RecordStep {
    Ref<const Schema> schema;
    RecordWrite write;
  };

  bool hasCreated(const Namespace& ns) const { return base_->find(ns) == nullptr; }
  void claim(Operation& operation, const Schema& schema, const RecordWrite& write);

  Engine& engine_;
  const Ref<const Snapshot> base_;
  Ref<const Snapshot> branch_;
  std::vector<std::variant<RecordStep, CatalogStep>> steps_;
  Intents::Holdings holdings_;
  size_t bytes_ = 0;
  const size_t maxBytes_;
};

}  // namespace mayfly
