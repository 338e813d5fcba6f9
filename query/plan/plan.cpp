#include "query/plan/plan.hpp"

#include "query/plan/planner.hpp"

namespace mayfly {

void Reader::suspend() {
  for (Plan* plan = newest_; plan != nullptr; plan = plan->older_) plan->suspend();
  snapshot_ = {};
}

void Reader::resume(Ref<const Snapshot> snapshot) {
  snapshot_ = std::move(snapshot);
  for (Plan* plan = newest_; plan != nullptr; plan = plan->older_) plan->resume(*snapshot_);
}

Plan::Plan(const QueryRequest& request, QueryContext& context)
    : reader_(*context.reader),
      state_{context, reader_.snapshot().find(request.ns)},
      root_(planQuery(request, state_)),
      older_(std::exchange(reader_.newest_, this)) {}

Plan::~Plan() {
  Plan** link = &reader_.newest_;
  while (*link != this) link = &(*link)->older_;
  *link = older_;
}

bool Plan::next(Row& row) {
  Hit hit;
  current_ = nullptr;
  if (!root_->next(hit)) return false;
  current_ = hit.document;
  if (hit.metadata != nullptr || hasFurtherMetadata_) metadata_ = hit.metadata != nullptr ? *hit.metadata : Metadata();
  hasFurtherMetadata_ = hit.metadata != nullptr;
  metadata_.recordId = static_cast<int64_t>(hit.record);
  // A query that reads no path may be answered without documents.
  row = {current_ != nullptr ? current_->view() : DocView(), &metadata_};
  return true;
}

void Plan::suspend() {
  if (state_.collection == nullptr) return;
  if (current_ != nullptr) held_ = *std::exchange(current_, nullptr);
  schema_ = std::exchange(state_.collection, nullptr)->schemaRef();
  root_->suspend();
}

void Plan::resume(const Snapshot& snapshot) {
  if (!schema_) return;
  const Collection* collection = snapshot.find(schema_->ns);
  if (collection == nullptr || collection->schema().uuid != schema_->uuid) {
    fail(ErrorCode::QueryPlanKilled, "collection {} was dropped or renamed. UUID {}", schema_->ns.text(),
         schema_->uuid.text());
  }
  state_.collection = collection;
}

CollatorPtr resolveCollation(std::optional<DocView> requested, const Collection* collection) {
  if (requested && !requested->empty()) return Collator::parse(*requested);
  return collection != nullptr ? collection->schema().collator : nullptr;
}

}  // namespace mayfly
