// Plan: a query that is running against a collection. Reader: the snapshot that all plans of one query read.
// Both belong to one operation at a time, and a Reader outlives its plans.
#pragma once

#include <memory>
#include <vector>

#include "query/plan/node.hpp"
#include "query/plan/query_request.hpp"
#include "storage/snapshot.hpp"

namespace mayfly {

class Plan;

class Reader {
 public:
  explicit Reader(Ref<const Snapshot> snapshot) : snapshot_(std::move(snapshot)) {}
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;

  // Not while suspended.
  const Snapshot& snapshot() const { return *snapshot_; }
  // Lets go of the snapshot, so that an idle cursor pins no data.
  void suspend();
  // Throws QueryPlanKilled if a collection in use has been dropped or renamed.
  void resume(Ref<const Snapshot> snapshot);

 private:
  friend Plan;

  Ref<const Snapshot> snapshot_;
  Plan* newest_ = nullptr;
};

class Plan final : public RowSource {
 public:
  // Reads through `context.reader`.
  Plan(const QueryRequest& request, QueryContext& context);
  ~Plan() override;

  bool next(Row& row) override;
  bool next(Hit& hit) { return root_->next(hit); }

  bool isExhausted() const { return root_->isExhausted(); }
  const PlanState& state() const { return state_; }
  // Adds the fields of the top stage.
  void explain(Builder& out, bool withCounts) const { root_->explain(out, withCounts); }

 private:
  friend Reader;

  void suspend();
  void resume(const Snapshot& snapshot);

  Reader& reader_;
  PlanState state_;
  // Set when it is first suspended, unless the collection does not exist.
  Ref<const Schema> schema_;
  PlanNode::Ptr root_;
  Plan* older_;
  const Document* current_ = nullptr;
  // Keeps the last row's bytes alive while suspended.
  Document held_;
  Metadata metadata_;
  bool hasFurtherMetadata_ = false;
};

// The collation that a command names, or else the collection's own. `collection` may be null.
CollatorPtr resolveCollation(std::optional<DocView> requested, const Collection* collection);

}  // namespace mayfly
