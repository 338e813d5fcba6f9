// The nodes of a query plan. Each pulls records from the ones below it. They belong to one operation at a time.
//
// Between getMores a plan holds no snapshot: suspend() makes each scan remember where it was, and the scan finds its
// place again in whatever version of the collection the plan then reads.
#pragma once

#include <memory>
#include <vector>

#include "core/builder.hpp"
#include "query/plan/index_access.hpp"

namespace mayfly {

// What the nodes of one plan share.
struct PlanState {
  QueryContext& query;
  // Null while suspended, and where the collection does not exist.
  const Collection* collection = nullptr;
  int64_t keysExamined = 0;
  int64_t docsExamined = 0;
};

struct Hit {
  RecordId record = 0;
  // Null below a fetch. It lasts until the next call or suspend().
  const Document* document = nullptr;
  // Set by a search, and where the query wants the index key. It lasts as long.
  const Metadata* metadata = nullptr;
  // Only straight from an index scan.
  std::string_view key;
};

class PlanNode {
 public:
  using Ptr = std::unique_ptr<PlanNode>;

  PlanNode(const PlanNode&) = delete;
  PlanNode& operator=(const PlanNode&) = delete;
  virtual ~PlanNode() = default;

  bool next(Hit& hit) {
    const bool found = produce(hit);
    returned_ += found ? 1 : 0;
    return found;
  }
  // Whether it is known, without trying, that no hit is left.
  virtual bool isExhausted() const { return false; }
  virtual void suspend();
  // Adds the fields of this stage and those below it, under mongod's names.
  void explain(Builder& out, bool withCounts) const;

 protected:
  PlanNode(std::string_view stage, PlanState& plan) : plan_(plan), stage_(stage) {}
  PlanNode(std::string_view stage, PlanState& plan, Ptr input) : plan_(plan), stage_(stage), input_(std::move(input)) {}
  PlanNode(std::string_view stage, PlanState& plan, std::vector<Ptr> inputs)
      : plan_(plan), stage_(stage), inputs_(std::move(inputs)) {}

  virtual bool produce(Hit& hit) = 0;
  virtual void describe(Builder& /*out*/, bool /*withCounts*/) const {}

  PlanState& plan() const { return plan_; }
  PlanNode& input() const { return *input_; }
  const std::vector<Ptr>& inputs() const { return inputs_; }
  // Counts the document as examined. A null filter accepts it.
  bool examine(const Hit& hit, const Predicate* filter) const;
  static void describeFilter(Builder& out, const Predicate* filter);

 private:
  PlanState& plan_;
  std::string_view stage_;
  Ptr input_;
  std::vector<Ptr> inputs_;
  int64_t returned_ = 0;
};

PlanNode::Ptr makeEmpty(PlanState& plan);
PlanNode::Ptr makeCollectionScan(PlanState& plan, const Predicate* filter, bool backward);
PlanNode::Ptr makeIdLookup(PlanState& plan, Value id);
// Takes hits that have their documents too.
PlanNode::Ptr makeFetch(PlanState& plan, PlanNode::Ptr input, const Predicate* filter,
                        std::string_view stage = "FETCH");
// The records within bounds on `_id`, in its order, under the name that mongod has for reading a clustered collection.
PlanNode::Ptr makeClusteredScan(PlanState& plan, IndexAccess access, const Predicate* filter);
// The records that have any of the terms in the bounds, with their scores.
PlanNode::Ptr makeTextScan(PlanState& plan, IndexAccess access);
// The records that are in the range of `access.nearness`, nearest first, with their documents and distances.
PlanNode::Ptr makeNearScan(PlanState& plan, IndexAccess access);
// Makes documents of the index's fields from keys, and filters those. See covering.hpp.
PlanNode::Ptr makeCoveredScan(PlanState& plan, IndexAccess access, const Predicate* filter);
// Each record once, however many inputs find it.
PlanNode::Ptr makeUnion(PlanState& plan, std::vector<PlanNode::Ptr> inputs);
// The same, of inputs that are each in `sort`'s order.
PlanNode::Ptr makeMerge(PlanState& plan, std::vector<PlanNode::Ptr> inputs, const SortPattern& sort);
PlanNode::Ptr makeSort(PlanState& plan, PlanNode::Ptr input, const SortPattern& sort, std::optional<int64_t> limit);
PlanNode::Ptr makeSkip(PlanState& plan, PlanNode::Ptr input, int64_t count);
PlanNode::Ptr makeLimit(PlanState& plan, PlanNode::Ptr input, int64_t count);

}  // namespace mayfly
