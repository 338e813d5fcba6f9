// The nodes that combine, order and count the hits of other nodes.
#include <unordered_set>

#include "query/plan/node.hpp"
#include "query/sort/sorter.hpp"

namespace mayfly {
namespace {

void makeSortKey(std::string& key, const SortPattern& sort, const Hit& hit, QueryContext& query) {
  key.clear();
  sort.appendSortKey(key, {hit.document->view(), hit.metadata}, query);
}

// A hit's metadata, for as long as its document is held too.
struct HeldMetadata {
  static std::unique_ptr<HeldMetadata> of(const Hit& hit) {
    if (hit.metadata == nullptr) return nullptr;
    auto held = std::make_unique<HeldMetadata>(HeldMetadata{*hit.metadata});
    if (hit.metadata->indexKey.isObject()) held->indexKey = Document(hit.metadata->indexKey.asDocument());
    held->fields.indexKey = held->indexKey.value();
    return held;
  }
  static const Metadata* view(const std::unique_ptr<HeldMetadata>& held) { return held ? &held->fields : nullptr; }

  Metadata fields;
  Document indexKey;
};

class Union final : public PlanNode {
 public:
  Union(PlanState& plan, std::vector<Ptr> inputs) : PlanNode("OR", plan, std::move(inputs)) {}

  bool produce(Hit& hit) override {
    for (; current_ < inputs().size(); ++current_) {
      while (inputs()[current_]->next(hit)) {
        if (seen_.insert(hit.record).second) return true;
      }
    }
    return false;
  }

 private:
  size_t current_ = 0;
  std::unordered_set<RecordId> seen_;
};

class Merge final : public PlanNode {
 public:
  Merge(PlanState& plan, std::vector<Ptr> inputs, SortPattern sort)
      : PlanNode("SORT_MERGE", plan, std::move(inputs)), sort_(std::move(sort)) {}

  bool produce(Hit& hit) override {
    for (; started_ < inputs().size(); ++started_) pull({.input = started_});
    while (!heads_.empty()) {
      std::pop_heap(heads_.begin(), heads_.end());
      Head lowest = std::move(heads_.back());
      heads_.pop_back();
      current_ = std::move(lowest.metadata);
      hit = {lowest.record, nullptr, HeldMetadata::view(current_)};
      pull(std::move(lowest));
      if (seen_.insert(hit.record).second) return true;
    }
    return false;
  }

  void describe(Builder& out, bool /*withCounts*/) const override { out.add("sortPattern", sort_.spec()); }

 private:
  struct Head {
    std::string key;
    RecordId record = 0;
    size_t input = 0;
    std::unique_ptr<HeldMetadata> metadata;

    // Reversed, since the heap keeps its largest on top.
    bool operator<(const Head& other) const { return std::tie(other.key, other.input) < std::tie(key, input); }
  };

  void pull(Head head) {
    Hit hit;
    if (!inputs()[head.input]->next(hit)) return;
    head.record = hit.record;
    hit.document = plan().collection->records().find(hit.record);
    makeSortKey(head.key, sort_, hit, plan().query);
    head.metadata = HeldMetadata::of(hit);
    heads_.push_back(std::move(head));
    std::push_heap(heads_.begin(), heads_.end());
  }

  SortPattern sort_;
  size_t started_ = 0;
  std::vector<Head> heads_;
  std::unique_ptr<HeldMetadata> current_;
  std::unordered_set<RecordId> seen_;
};

// Holds references to the stored documents, never copies.
class Sort final : public PlanNode {
 public:
  Sort(PlanState& plan, Ptr input, SortPattern sort, std::optional<int64_t> limit)
      : PlanNode("SORT", plan, std::move(input)), sort_(std::move(sort)), limit_(limit), sorter_(limit) {}

  bool produce(Hit& hit) override {
    if (!std::exchange(sorted_, true)) {
      std::string key;
      while (input().next(hit)) {
        makeSortKey(key, sort_, hit, plan().query);
        plan().query.operation->tickBytes(key.size());
        sorter_.add(key, [&] { return Held{hit.record, *hit.document, HeldMetadata::of(hit)}; });
        if (sorter_.footprint() > plan().query.maxBlockingBytes)
          fail(ErrorCode::QueryExceededMemoryLimitNoDiskUseAllowed, "a sort exceeded its memory limit of {} bytes",
               plan().query.maxBlockingBytes);
      }
      sorter_.sort(*plan().query.operation);
    }
    const Held* held = sorter_.next();
    if (held != nullptr) hit = {held->record, &held->document, HeldMetadata::view(held->metadata)};
    return held != nullptr;
  }

  bool isExhausted() const override { return sorted_ && sorter_.isDrained(); }

  void describe(Builder& out, bool /*withCounts*/) const override {
    out.add("sortPattern", sort_.spec());
    if (limit_) out.add("limitAmount", Value::narrowest(*limit_));
  }

 private:
  struct Held {
    RecordId record;
    Document document;
    std::unique_ptr<HeldMetadata> metadata;
  };

  SortPattern sort_;
  std::optional<int64_t> limit_;
  Sorter<Held> sorter_;
  bool sorted_ = false;
};

class Skip final : public PlanNode {
 public:
  Skip(PlanState& plan, Ptr input, int64_t count) : PlanNode("SKIP", plan, std::move(input)), count_(count) {}

  bool produce(Hit& hit) override {
    for (; skipped_ < count_; ++skipped_) {
      if (!input().next(hit)) return false;
    }
    return input().next(hit);
  }

  bool isExhausted() const override { return input().isExhausted(); }

  void describe(Builder& out, bool /*withCounts*/) const override { out.add("skipAmount", Value::narrowest(count_)); }

 private:
  int64_t count_;
  int64_t skipped_ = 0;
};

class Limit final : public PlanNode {
 public:
  Limit(PlanState& plan, Ptr input, int64_t count) : PlanNode("LIMIT", plan, std::move(input)), count_(count) {}

  bool produce(Hit& hit) override {
    if (passed_ == count_ || !input().next(hit)) return false;
    ++passed_;
    return true;
  }

  bool isExhausted() const override { return passed_ == count_; }

  void describe(Builder& out, bool /*withCounts*/) const override { out.add("limitAmount", Value::narrowest(count_)); }

 private:
  int64_t count_;
  int64_t passed_ = 0;
};

}  // namespace

PlanNode::Ptr makeUnion(PlanState& plan, std::vector<PlanNode::Ptr> inputs) {
  return std::make_unique<Union>(plan, std::move(inputs));
}

PlanNode::Ptr makeMerge(PlanState& plan, std::vector<PlanNode::Ptr> inputs, const SortPattern& sort) {
  return std::make_unique<Merge>(plan, std::move(inputs), sort);
}

PlanNode::Ptr makeSort(PlanState& plan, PlanNode::Ptr input, const SortPattern& sort, std::optional<int64_t> limit) {
  return std::make_unique<Sort>(plan, std::move(input), sort, limit);
}

PlanNode::Ptr makeSkip(PlanState& plan, PlanNode::Ptr input, int64_t count) {
  return std::make_unique<Skip>(plan, std::move(input), count);
}

PlanNode::Ptr makeLimit(PlanState& plan, PlanNode::Ptr input, int64_t count) {
  return std::make_unique<Limit>(plan, std::move(input), count);
}

}  // namespace mayfly
