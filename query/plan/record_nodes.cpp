// The nodes that read records: by natural order, by `_id`, or for the hits of an index.
#include "query/plan/node.hpp"

namespace mayfly {
namespace {

class Empty final : public PlanNode {
 public:
  explicit Empty(PlanState& plan) : PlanNode("EOF", plan) {}
  bool produce(Hit& /*hit*/) override { return false; }
  bool isExhausted() const override { return true; }
};

class CollectionScan final : public PlanNode {
 public:
  CollectionScan(PlanState& plan, const Predicate* filter, bool backward)
      : PlanNode("COLLSCAN", plan), filter_(filter), backward_(backward) {}

  bool produce(Hit& hit) override {
    constexpr size_t kPrefetchDistance = 4;
    while (step()) {
      if (const Document* soon = cursor_.peek(kPrefetchDistance)) soon->prefetch();
      hit = {last_ = cursor_.key(), &cursor_.value()};
      ++examined_;
      if (examine(*hit.document, filter_)) return true;
    }
    return false;
  }

  void suspend() override { cursor_ = {}; }

  void describe(Builder& out, bool withCounts) const override {
    describeFilter(out, filter_);
    out.add("direction", backward_ ? "backward" : "forward");
    if (withCounts) out.add("docsExamined", Value::narrowest(examined_));
  }

 private:
  bool step() {
    if (!cursor_.valid()) {
      seek();
    } else if (backward_) {
      cursor_.previous();
    } else {
      cursor_.next();
    }
    return cursor_.valid();
  }

  void seek() {
    const Records& records = plan().collection->records();
    if (last_ != 0 && plan().collection->schema().capped && records.find(last_) == nullptr) {
      fail(ErrorCode::CappedPositionLost, "CollectionScan died due to position in capped collection being deleted");
    }
    if (!backward_) {
      cursor_ = records.lowerBound(last_ + 1);
    } else {
      cursor_ = last_ == 0 ? records.last() : records.before(last_);
    }
  }

  const Predicate* filter_;
  bool backward_;
  Records::Cursor cursor_;
  RecordId last_ = 0;
  int64_t examined_ = 0;
};

class IdLookup final : public PlanNode {
 public:
  IdLookup(PlanState& plan, Value id) : PlanNode("EXPRESS_IXSCAN", plan), id_(id) {}

  bool produce(Hit& hit) override {
    if (id_.isMissing()) return false;
    const auto record = plan().collection->findById(std::exchange(id_, {}));
    if (!record) return false;
    ++plan().keysExamined;
    hit = {*record, plan().collection->records().find(*record)};
    return examine(*hit.document, nullptr);
  }

  bool isExhausted() const override { return id_.isMissing(); }

  void describe(Builder& out, bool /*withCounts*/) const override {
    out.add({{"keyPattern", "{ _id: 1 }"}, {"indexName", "_id_"}});
  }

 private:
  Value id_;
};

class Fetch final : public PlanNode {
 public:
  Fetch(PlanState& plan, Ptr input, const Predicate* filter)
      : PlanNode("FETCH", plan, std::move(input)), filter_(filter) {}

  bool produce(Hit& hit) override {
    while (input().next(hit)) {
      // A merge may have read ahead to a record that is gone since.
      hit.document = plan().collection->records().find(hit.record);
      if (hit.document == nullptr) continue;
      ++examined_;
      if (examine(*hit.document, filter_)) return true;
    }
    return false;
  }

  void describe(Builder& out, bool withCounts) const override {
    describeFilter(out, filter_);
    if (withCounts) out.add("docsExamined", Value::narrowest(examined_));
  }

 private:
  const Predicate* filter_;
  int64_t examined_ = 0;
};

}  // namespace

PlanNode::Ptr makeEmpty(PlanState& plan) { return std::make_unique<Empty>(plan); }

PlanNode::Ptr makeCollectionScan(PlanState& plan, const Predicate* filter, bool backward) {
  return std::make_unique<CollectionScan>(plan, filter, backward);
}

PlanNode::Ptr makeIdLookup(PlanState& plan, Value id) { return std::make_unique<IdLookup>(plan, id); }

PlanNode::Ptr makeFetch(PlanState& plan, PlanNode::Ptr input, const Predicate* filter) {
  return std::make_unique<Fetch>(plan, std::move(input), filter);
}

}  // namespace mayfly
