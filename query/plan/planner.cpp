#include "query/plan/planner.hpp"

#include <limits>

#include "core/compare.hpp"
#include "core/key_encoding.hpp"
#include "core/text.hpp"
#include "query/plan/index_scan.hpp"

namespace mayfly {
namespace {

// Sorting a record costs about as much again as finding it.
constexpr double kSortCostFactor = 2;
constexpr int kDeepestAlternatives = 3;

// Scans that together find every match.
struct Candidate {
  std::vector<IndexAccess> scans;
  // Each scan is in the order asked for.
  bool sorted = false;
  bool selective = true;

  double keys() const {
    double sum = 0;
    for (const IndexAccess& scan : scans) sum += static_cast<double>(estimateKeys(scan));
    return sum;
  }
};

class Planner {
 public:
  Planner(const QueryRequest& request, PlanState& plan)
      : request_(request),
        plan_(plan),
        filter_(request.filter != nullptr && !request.filter->matchesEverything() ? request.filter : nullptr) {
    if (request.limit && *request.limit <= std::numeric_limits<int64_t>::max() - request.skip)
      wanted_ = *request.limit + request.skip;
  }

  PlanNode::Ptr build() {
    PlanNode::Ptr node = findRecords();
    const bool sortsHere = !request_.sort.empty() && !sorted_;
    if (sortsHere) node = makeSort(plan_, std::move(node), request_.sort, wanted_);
    if (request_.skip > 0) node = makeSkip(plan_, std::move(node), request_.skip);
    if (request_.limit && !(sortsHere && wanted_) && !isLookup_)
      node = makeLimit(plan_, std::move(node), *request_.limit);
    return node;
  }

 private:
  const Collection& collection() const { return *plan_.collection; }
  bool hasHint() const {
    return request_.hint.isString() || (request_.hint.isObject() && !request_.hint.asDocument().empty());
  }
  bool hasClamp() const { return !request_.min.empty() || !request_.max.empty(); }

  PlanNode::Ptr findRecords() {
    const auto natural = request_.hint.isObject() ? naturalDirection(request_.hint.asDocument()) : std::nullopt;
    if (plan_.collection == nullptr) {
      sorted_ = isLookup_ = true;
      return makeEmpty(plan_);
    }
    if (hasClamp() && (natural || !hasHint()))
      fail(ErrorCode{51173}, "When using min()/max() a hint of which index to use must be provided");
    if (natural) return makeCollectionScan(plan_, filter_, *natural);
    if (isIdEquality() && !hasHint()) {
      sorted_ = isLookup_ = true;
      return makeIdLookup(plan_, filter_->operand());
    }
    if (hasHint()) hinted_ = findHintedIndex();
    if (hasClamp()) return scanBetweenMinAndMax();

    Conjunction query;
    if (filter_ != nullptr) query.add(*filter_);
    std::vector<Candidate> candidates = candidatesFor(query, 0);
    if (candidates.empty()) return makeCollectionScan(plan_, filter_, false);
    return makeFetch(plan_, scanNode(cheapest(std::move(candidates))), filter_);
  }

  bool isIdEquality() const {
    return filter_ != nullptr && filter_->kind() == PredicateKind::Equal && filter_->path() == "_id" &&
           !filter_->operand().isArray() &&
           sameCollation(plan_.query.collator.get(), collection().schema().collator.get());
  }

  size_t findHintedIndex() const {
    std::optional<size_t> found;
    const auto& indexes = collection().schema().indexes;
    for (size_t at = 0; at < indexes.size(); ++at) {
      const Value identity = request_.hint.isString() ? Value(indexes[at]->name) : Value(indexes[at]->keyPattern);
      if ((indexes[at]->hidden && !request_.seesHiddenIndexes) || compareValues(identity, request_.hint) != 0) continue;
      if (found)
        fail(ErrorCode::IndexNotFound, "Hint matched multiple indexes, must hint by index name: {}",
             describe(request_.hint));
      found = at;
    }
    if (!found)
      fail(ErrorCode::BadValue,
           "planner returned error :: caused by :: hint provided does not correspond to an existing index");
    return *found;
  }

  static std::string clampKey(const IndexDefinition& index, DocView values, std::string_view ifEmpty) {
    if (values.empty()) return std::string(ifEmpty);
    std::string key;
    auto value = values.begin();
    for (const IndexField& field : index.fields) {
      if (value == values.end() || value->name != field.path || values.count() != index.fields.size()) {
        fail(ErrorCode{51174}, "The index chosen by the hint does not fit the fields of min and max: {}",
             describe(values));
      }
      appendKey(key, value->value, index.collator.get(), field.descending);
      ++value;
    }
    return key;
  }

  PlanNode::Ptr scanBetweenMinAndMax() {
    IndexAccess access(collection(), hinted_.value_or(0), {}, plan_.query);
    KeyRange clamp{clampKey(*access.definition, request_.min, ""), clampKey(*access.definition, request_.max, "\xff")};
    if (clamp.low >= clamp.high)
      fail(ErrorCode{51175}, "The value provided for min() does not come before the value provided for max()");
    return makeFetch(plan_, makeIndexScan(plan_, std::move(access), std::move(clamp)), filter_);
  }

  std::vector<Candidate> candidatesFor(const Conjunction& query, int depth) const {
    std::vector<Candidate> candidates;
    const auto& indexes = collection().schema().indexes;
    for (size_t at = 0; at < indexes.size(); ++at) {
      if (hinted_ ? at != *hinted_ : !mayHelp(*indexes[at], query)) continue;
      IndexAccess access(collection(), at, query, plan_.query);
      const bool isForced = hinted_ && depth == 0;
      if (!access.complete && !isForced) continue;
      const bool selective = access.selective || access.definition->partialFilter != nullptr;
      auto inOrder = request_.sort.empty() ? std::vector<IndexAccess>()
                                           : access.inOrderOf(request_.sort, plan_.query.collator.get());
      if (!inOrder.empty() && (selective || depth == 0)) {
        candidates.push_back({std::move(inOrder), true, selective});
      } else if (selective || isForced) {
        candidates.emplace_back().scans.push_back(std::move(access));
      }
    }
    for (const Predicate* alternative : query.alternatives) {
      if (depth == kDeepestAlternatives) break;
      if (auto candidate = coverBranches(query, *alternative, depth + 1)) candidates.push_back(std::move(*candidate));
    }
    return candidates;
  }

  bool mayHelp(const IndexDefinition& index, const Conjunction& query) const {
    const std::string_view path = index.fields.front().path;
    const auto isOnPath = [&](const auto& item) { return item.path == path; };
    return !index.hidden && (std::any_of(query.conditions.begin(), query.conditions.end(), isOnPath) ||
                             std::any_of(request_.sort.parts().begin(), request_.sort.parts().end(), isOnPath));
  }

  // The conditions beside an $or hold in each of its branches too.
  std::optional<Candidate> coverBranches(const Conjunction& query, const Predicate& alternative, int depth) const {
    Conjunction outside;
    std::copy_if(query.conditions.begin(), query.conditions.end(), std::back_inserter(outside.conditions),
                 [&](const Condition& condition) { return condition.predicate != &alternative; });
    Candidate all{.sorted = true};
    for (const auto& branch : alternative.children()) {
      plan_.query.operation->tick(static_cast<int64_t>(outside.conditions.size()) + 1);
      Conjunction inBranch = outside;
      inBranch.add(*branch);
      std::vector<Candidate> options = candidatesFor(inBranch, depth);
      if (options.empty()) return std::nullopt;
      Candidate best = cheapest(std::move(options));
      all.sorted = all.sorted && best.sorted;
      std::move(best.scans.begin(), best.scans.end(), std::back_inserter(all.scans));
    }
    return all;
  }

  // Ties go to the earlier candidate, and so to a single index before an $or.
  Candidate cheapest(std::vector<Candidate> candidates) const {
    if (candidates.size() == 1) return std::move(candidates.front());
    std::vector<double> costs;
    costs.reserve(candidates.size());
    for (const Candidate& candidate : candidates) costs.push_back(candidate.keys());
    const double mostMatches = std::max(1.0, *std::min_element(costs.begin(), costs.end()));
    for (size_t i = 0; i < candidates.size(); ++i) {
      // A scan in order stops early, after its share of the matches.
      if (candidates[i].sorted && wanted_) costs[i] *= std::min(1.0, static_cast<double>(*wanted_) / mostMatches);
      if (!candidates[i].sorted && !request_.sort.empty()) costs[i] = costs[i] * kSortCostFactor + 1;
      if (!candidates[i].selective) costs[i] += 1;
    }
    return std::move(candidates[std::min_element(costs.begin(), costs.end()) - costs.begin()]);
  }

  PlanNode::Ptr scanNode(Candidate chosen) {
    sorted_ = chosen.sorted;
    if (chosen.scans.size() == 1) return makeIndexScan(plan_, std::move(chosen.scans.front()));
    std::vector<PlanNode::Ptr> inputs;
    inputs.reserve(chosen.scans.size());
    for (IndexAccess& scan : chosen.scans) inputs.push_back(makeIndexScan(plan_, std::move(scan)));
    return sorted_ ? makeMerge(plan_, std::move(inputs), request_.sort) : makeUnion(plan_, std::move(inputs));
  }

  const QueryRequest& request_;
  PlanState& plan_;
  const Predicate* filter_;
  // How many records the skip and the limit consume together.
  std::optional<int64_t> wanted_;
  std::optional<size_t> hinted_;
  bool sorted_ = false;
  // At most one record can come of it.
  bool isLookup_ = false;
};

}  // namespace

PlanNode::Ptr planQuery(const QueryRequest& request, PlanState& plan) { return Planner(request, plan).build(); }

std::optional<bool> naturalDirection(DocView spec) {
  const Value direction = spec["$natural"];
  if (direction.isMissing()) return std::nullopt;
  if (spec.count() > 1)
    fail(ErrorCode::BadValue, "Cannot include '$natural' in a compound hint or sort: {}", describe(spec));
  const int64_t sign = direction.toExactInt64().value_or(0);
  if (sign != 1 && sign != -1) fail(ErrorCode::BadValue, "$natural cannot be set to a value other than -1 or 1.");
  return sign < 0;
}

}  // namespace mayfly
