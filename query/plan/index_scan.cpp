#include "query/plan/index_scan.hpp"

#include <unordered_set>

#include "core/field_path.hpp"
#include "core/key_encoding.hpp"

namespace mayfly {
namespace {

// Of one field, ascending by bytes.
using KeyRanges = std::vector<KeyRange>;

KeyRanges encodeRanges(const IndexAccess& access, size_t field) {
  const bool descending = access.definition->fields[field].descending;
  const auto edge = [&](Value value, bool past) {
    std::string key;
    appendKeyPart(key, *access.definition, field, value);
    if (past) advancePastPrefix(key);
    return key;
  };
  KeyRanges ranges;
  ranges.reserve(access.bounds[field].size());
  for (const auto& [low, high, includesLow, includesHigh] : access.bounds[field]) {
    ranges.push_back(descending ? KeyRange{edge(high, !includesHigh), edge(low, includesLow)}
                                : KeyRange{edge(low, !includesLow), edge(high, includesHigh)});
  }
  if (descending) std::reverse(ranges.begin(), ranges.end());
  return ranges;
}

// collMod, and any catalog change on a secondary, makes new definitions for the same data.
bool makesSameKeys(const IndexDefinition& a, const IndexDefinition& b) {
  constexpr std::string_view kShaping[] = {
      "key", "collation", "sparse", "partialFilterExpression", "wildcardProjection", "weights", "default_language",
      "min", "max"};
  return &a == &b || std::all_of(std::begin(kShaping), std::end(kShaping),
                                 [&](std::string_view option) { return a.spec[option].isIdenticalTo(b.spec[option]); });
}

class IndexScan final : public PlanNode {
 public:
  IndexScan(PlanState& plan, IndexAccess access, std::optional<KeyRange> clamp, bool repeatsRecords)
      : PlanNode("IXSCAN", plan),
        access_(std::move(access)),
        definition_(Ref<const IndexDefinition>::share(access_.definition)),
        clamp_(std::move(clamp)) {
    size_t bounded = access_.bounds.size();
    while (bounded > 1 && isEverything(access_.bounds[bounded - 1])) --bounded;
    for (size_t field = 0; field < bounded; ++field) {
      ranges_.push_back(encodeRanges(access_, field));
      done_ = done_ || ranges_.back().empty();
    }
    // Within one whole key, no record comes twice.
    needsNoMemory_ = repeatsRecords || std::all_of(access_.bounds.begin(), access_.bounds.end(), isOnePoint);
  }

  bool produce(Hit& hit) override {
    while (!done_) {
      if (cursor_.valid()) {
        access_.backward ? cursor_.previous() : cursor_.next();
      } else {
        start();
      }
      done_ = !settle();
      if (done_) break;
      hit = {.record = cursor_.key().record, .key = cursor_.key().key.view()};
      const bool mayRepeat =
          !needsNoMemory_ && (access_.index->isMultikey() || definition_->kind == IndexKind::Wildcard);
      if (mayRepeat && !seen_.insert(hit.record).second) continue;
      if (plan().query.wantsIndexKey) describeKeyOf(hit);
      return true;
    }
    return false;
  }

  void suspend() override {
    if (cursor_.valid()) last_ = cursor_.key();
    cursor_ = {};
    access_.index = nullptr;
  }

  void describe(Builder& out, bool withCounts) const override {
    const IndexDefinition& index = *definition_;
    out.add({{"keyPattern", shownPattern().view()}, {"indexName", index.name}});
    if (index.collator) out.add("collation", index.collator->spec());
    out.add("isMultiKey", access_.index->isMultikey());
    out.addObject("multiKeyPaths", [&] {
      for (size_t field = 0; field < index.fields.size(); ++field) describeArrays(out, field);
    });
    out.add({{"isUnique", index.unique},
             {"isSparse", index.sparse},
             {"isPartial", index.partialFilter != nullptr},
             {"indexVersion", 2},
             {"direction", access_.backward ? "backward" : "forward"}});
    out.addObject("indexBounds", [&] {
      for (size_t field = 0; field < index.fields.size() && !clamp_; ++field) {
        const bool reversed = index.fields[field].descending != access_.backward;
        std::vector<std::string> texts;
        for (const Interval& interval : access_.bounds[field]) texts.push_back(shown(interval, field).text(reversed));
        if (reversed) std::reverse(texts.begin(), texts.end());
        out.addArrayOf(access_.pathOf(field), texts);
      }
    });
    if (withCounts) out.add({{"keysExamined", Value::narrowest(examined_)}, {"seeks", Value::narrowest(seeks_)}});
  }

 private:
  enum class Verdict : uint8_t { Inside, Skipped, PastEnd };

  void describeKeyOf(Hit& hit) {
    describedKey_ = describeKey(*definition_, plan().collection->records().find(hit.record)->view(), hit.key);
    if (!metadata_) metadata_ = std::make_unique<Metadata>();
    metadata_->indexKey = describedKey_.value();
    hit.metadata = metadata_.get();
  }

  Document shownPattern() const {
    if (definition_->kind != IndexKind::Wildcard) return Document(definition_->keyPattern);
    Builder pattern;
    for (size_t field = 0; field < access_.bounds.size(); ++field)
      pattern.add(access_.pathOf(field), definition_->fields[field].descending ? -1 : 1);
    return Document(pattern.finish());
  }

  Interval shown(const Interval& interval, size_t field) const {
    const IndexField::Holds holds = definition_->fields[field].holds;
    const bool isBits = holds == IndexField::Holds::Hash || holds == IndexField::Holds::Cell;
    return isBits && !interval.low.is(Type::MinKey) ? Interval{interval.low.asInt64(), interval.high.asInt64()}
                                                    : interval;
  }

  void describeArrays(Builder& out, size_t field) const {
    const std::string_view path = access_.pathOf(field);
    out.addArray(path, [&] {
      for (size_t depth = 0, end = 0; end != std::string_view::npos; ++depth) {
        end = path.find('.', end + 1);
        if ((access_.arraysOf(field) & multikeyBit(depth)) != 0) out.push(path.substr(0, end));
      }
    });
  }

  void start() {
    if (access_.index == nullptr) access_.index = &currentIndex(plan(), *definition_);
    if (last_) return seek({last_->key.view(), last_->record + (access_.backward ? 0 : 1)});
    if (clamp_) return seek({access_.backward ? clamp_->high : clamp_->low});
    seek({access_.backward ? ranges_.front().back().high : ranges_.front().front().low});
  }

  void seek(IndexProbe probe) {
    const Index::Entries& entries = access_.index->entries();
    cursor_ = access_.backward ? entries.before(probe) : entries.lowerBound(probe);
    ++seeks_;
  }

  // Moves on to the first entry within the bounds. False if there is none.
  bool settle() {
    while (cursor_.valid()) {
      const std::string_view key = cursor_.key().key.view();
      const bool inRun = !runEnd_.empty() && std::is_lt(compareKeyBytes(key, runEnd_)) != access_.backward;
      if (clamp_ && (key < clamp_->low || key >= clamp_->high)) return false;
      const Verdict verdict = inRun ? Verdict::Inside : check(key);
      if (verdict == Verdict::PastEnd) return false;
      ++examined_;
      ++plan().keysExamined;
      plan().query.operation->tick();
      if (verdict == Verdict::Inside) return true;
    }
    return false;
  }

  // Checks a key field by field, and seeks to the next possible key if it is outside.
  Verdict check(std::string_view key) {
    const bool backward = access_.backward;
    size_t offset = 0;
    for (size_t field = 0;; ++field) {
      const std::string_view part =
          key.substr(offset, encodedKeyLength(key.substr(offset), definition_->fields[field].descending));
      const KeyRanges& ranges = ranges_[field];
      auto range = std::partition_point(ranges.begin(), ranges.end(),
                                        [&](const KeyRange& r) { return (backward ? r.low : r.high) <= part; });
      std::string target(key.substr(0, offset));
      if (range == (backward ? ranges.begin() : ranges.end())) {
        if (field == 0) return Verdict::PastEnd;
        if (!backward) advancePastPrefix(target);
      } else if (range -= backward ? 1 : 0; part < range->low || part >= range->high) {
        target += backward ? range->high : range->low;
      } else if (field + 1 == ranges_.size()) {
        runEnd_ = std::move(target += backward ? range->low : range->high);
        return Verdict::Inside;
      } else {
        offset += part.size();
        continue;
      }
      seek({target});
      return Verdict::Skipped;
    }
  }

  IndexAccess access_;
  Ref<const IndexDefinition> definition_;
  std::optional<KeyRange> clamp_;
  std::vector<KeyRanges> ranges_;
  Index::Entries::Cursor cursor_;
  // Every key from the current one up to this is within the bounds.
  std::string runEnd_;
  std::optional<IndexEntry> last_;
  std::unordered_set<RecordId> seen_;
  Document describedKey_;
  std::unique_ptr<Metadata> metadata_;
  bool needsNoMemory_ = false;
  bool done_ = false;
  int64_t examined_ = 0;
  int64_t seeks_ = 0;
};

}  // namespace

PlanNode::Ptr makeIndexScan(PlanState& plan, IndexAccess access, std::optional<KeyRange> clamp) {
  return std::make_unique<IndexScan>(plan, std::move(access), std::move(clamp), false);
}

PlanNode::Ptr makeKeyScan(PlanState& plan, IndexAccess access) {
  return std::make_unique<IndexScan>(plan, std::move(access), std::nullopt, true);
}

const Index& currentIndex(const PlanState& plan, const IndexDefinition& definition) {
  const Schema& schema = plan.collection->schema();
  const auto at = schema.findIndex(definition.name);
  if (!at || !makesSameKeys(*schema.indexes[*at], definition))
    fail(ErrorCode::QueryPlanKilled, "index '{}' dropped", definition.name);
  return plan.collection->indexes()[*at];
}

size_t estimateKeys(const IndexAccess& access) {
  constexpr size_t kMostPrefixes = 64;
  const Index::Entries& entries = access.index->entries();
  // Leading fields that are lists of values narrow the count; the first other field ends it.
  std::vector<std::string> prefixes{""};
  for (size_t field = 0;; ++field) {
    const Intervals& intervals = access.bounds[field];
    const bool goesOn = field + 1 < access.bounds.size() &&
                        prefixes.size() * intervals.size() * access.bounds[field + 1].size() <= kMostPrefixes &&
                        areAllPoints(intervals);
    std::vector<std::string> longer;
    size_t keys = 0;
    for (const KeyRange& range : encodeRanges(access, field)) {
      for (const std::string& prefix : prefixes) {
        if (goesOn) {
          longer.push_back(prefix + range.low);
        } else {
          keys += entries.rank(IndexProbe{prefix + range.high}) - entries.rank(IndexProbe{prefix + range.low});
        }
      }
    }
    if (!goesOn) return keys;
    prefixes = std::move(longer);
  }
}

}  // namespace mayfly
