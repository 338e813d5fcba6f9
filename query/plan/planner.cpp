#include "query/plan/planner.hpp"

#include <limits>

#include "core/compare.hpp"
#include "core/text.hpp"
#include "query/plan/covering.hpp"
#include "query/plan/index_scan.hpp"
#include "query/text/text_search.hpp"

namespace mayfly {
namespace {

// Sorting a record costs about as much again as finding it.
constexpr double kSortCostFactor = 2;
// Reading a key costs about half as much as reading it and its record.
constexpr double kCoveredCostFactor = 0.5;
constexpr int kDeepestAlternatives = 3;
// The conditions beside an $or are tried in each of its branches, unless there are more pairs than this.
constexpr size_t kMostInheritedConditions = 10'000;

[[noreturn]] void failToPlan(std::string_view reason) {
  fail(ErrorCode::NoQueryExecutionPlans, "planner returned error :: caused by :: {}", reason);
}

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
    if (filter_ != nullptr && plan.query.hasTextScore) text_ = findPredicate(*filter_, PredicateKind::Text);
    if (filter_ != nullptr && plan.query.hasGeoNearMetadata) near_ = findPredicate(*filter_, PredicateKind::Near);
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
    if (near_ != nullptr && natural) fail(ErrorCode::BadValue, "geoNear expression not allowed with $natural order");
    if (text_ != nullptr) prepareTextSearch();
    if (plan_.collection == nullptr) {
      sorted_ = isLookup_ = true;
      return makeEmpty(plan_);
    }
    if (hasClamp() && (natural || !hasHint()))
      fail(ErrorCode::NoQueryExecutionPlans, "When using min()/max() a hint of which index to use must be provided");
    if (natural) return scanCollection(*natural);
    if (isIdEquality() && !hasHint()) {
      sorted_ = isLookup_ = true;
      collection().schema().indexes.front()->usage->note();
      return makeIdLookup(plan_, filter_->operand());
    }
    if (hasHint()) hinted_ = findHintedIndex();
    if (hasClamp()) return scanBetweenMinAndMax();

    Conjunction query;
    if (filter_ != nullptr) query.add(*filter_);
    std::vector<Candidate> candidates = candidatesFor(query, 0);
    if (!candidates.empty()) return read(cheapest(std::move(candidates)), query);
    if (near_ != nullptr) failToPlan("unable to find index for $geoNear query");
    if (text_ != nullptr)
      failToPlan(
          "$text needs equalities for the fields before the text in its index, and indexes for the other branches of "
          "an $or");
    if (hinted_) failToPlan("the hinted wildcard index cannot serve this query");
    return scanCollection(false);
  }

  PlanNode::Ptr scanCollection(bool backward) {
    if (!collection().schema().clustered) return makeCollectionScan(plan_, filter_, backward);
    IndexAccess byId(collection(), 0);
    byId.backward = backward;
    return makeClusteredScan(plan_, std::move(byId), filter_);
  }

  void prepareTextSearch() const {
    const IndexDefinition* found = nullptr;
    for (size_t at = 0; plan_.collection != nullptr && at < collection().indexes().size(); ++at) {
      if (collection().schema().indexes[at]->kind == IndexKind::Text) found = collection().schema().indexes[at].get();
    }
    if (found == nullptr) fail(ErrorCode::IndexNotFound, "text index required for $text query");
    if (hasHint()) fail(ErrorCode::BadValue, "text and hint or $natural order not allowed in same query");
    if (found->hidden) failToPlan("need exactly one text index for $text query");
    TextSearch::of(*text_).bind(*found, *plan_.query.operation);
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
      if (value == values.end() || value->name != field.path || index.keySource ||
          values.count() != index.fields.size()) {
        fail(ErrorCode{51174}, "The index chosen by the hint does not fit the fields of min and max: {}",
             describe(values));
      }
      const bool isHash = field.holds == IndexField::Holds::Hash && value->value.isNumber();
      appendKeyPart(key, index, static_cast<size_t>(&field - index.fields.data()),
                    isHash ? Date{value->value.toInt64()} : value->value);
      ++value;
    }
    return key;
  }

  PlanNode::Ptr scanBetweenMinAndMax() {
    IndexAccess access(collection(), hinted_.value_or(0));
    access.definition->usage->note();
    KeyRange clamp{clampKey(*access.definition, request_.min, ""), clampKey(*access.definition, request_.max, "\xff")};
    if (clamp.low >= clamp.high)
      fail(ErrorCode{51175}, "The value provided for min() does not come before the value provided for max()");
    return makeFetch(plan_, makeIndexScan(plan_, std::move(access), std::move(clamp)), filter_);
  }

  std::vector<Candidate> candidatesFor(const Conjunction& query, int depth) const {
    std::vector<Candidate> candidates;
    // Only the text index can answer a $text, so nothing else will do for the $or that holds it.
    const auto searchesText =
        std::find_if(query.alternatives.begin(), query.alternatives.end(), [&](const Predicate* alternative) {
          return text_ != nullptr && findPredicate(*alternative, PredicateKind::Text) != nullptr;
        });
    if (searchesText == query.alternatives.end()) addSingleIndexes(query, depth, candidates);
    for (auto alternative = query.alternatives.begin(); alternative != query.alternatives.end(); ++alternative) {
      const bool isAllowed =
          searchesText == query.alternatives.end() ? depth < kDeepestAlternatives : alternative == searchesText;
      if (!isAllowed || near_ != nullptr || query.text != nullptr) continue;
      if (auto candidate = coverBranches(query, **alternative, depth + 1)) candidates.push_back(std::move(*candidate));
    }
    return candidates;
  }

  void addSingleIndexes(const Conjunction& query, int depth, std::vector<Candidate>& candidates) const {
    std::vector<IndexAccess> accesses;
    const auto& indexes = collection().schema().indexes;
    for (size_t at = 0; at < indexes.size(); ++at) {
      if (hinted_ ? at == *hinted_ : mayHelp(*indexes[at], query))
        IndexAccess::addAll(accesses, collection(), at, query, plan_.query);
    }
    for (IndexAccess& access : accesses) {
      const bool isForced = hinted_ && depth == 0;
      if ((!access.complete && !isForced) || access.nearness != near_) continue;
      const bool selective = access.selective || (access.definition->partialFilter != nullptr && near_ == nullptr);
      auto inOrder = request_.sort.empty() ? std::vector<IndexAccess>()
                                           : access.inOrderOf(request_.sort, plan_.query.collator.get());
      if (!inOrder.empty() && (selective || depth == 0)) {
        candidates.push_back({std::move(inOrder), true, selective});
      } else if (selective || isForced) {
        candidates.emplace_back().scans.push_back(std::move(access));
      }
    }
  }

  bool mayHelp(const IndexDefinition& index, const Conjunction& query) const {
    if (index.hidden) return false;
    if (index.kind == IndexKind::Text || query.text != nullptr)
      return index.kind == IndexKind::Text && query.text != nullptr;
    const std::string_view path = index.fields.front().path;
    const auto isOnPath = [&](const auto& item) { return item.path == path; };
    return index.kind == IndexKind::Wildcard ||
           std::any_of(query.conditions.begin(), query.conditions.end(), isOnPath) ||
           std::any_of(request_.sort.parts().begin(), request_.sort.parts().end(), isOnPath);
  }

  // The conditions beside an $or hold in each of its branches too.
  std::optional<Candidate> coverBranches(const Conjunction& query, const Predicate& alternative, int depth) const {
    Conjunction outside;
    if (query.conditions.size() * std::max(alternative.children().size(), query.alternatives.size()) <=
        kMostInheritedConditions) {
      std::copy_if(query.conditions.begin(), query.conditions.end(), std::back_inserter(outside.conditions),
                   [&](const Condition& condition) { return condition.predicate != &alternative; });
    }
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

  bool isCovered(const Candidate& candidate) const {
    return candidate.scans.size() == 1 && coversQuery(candidate.scans.front(), request_);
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
      if (isCovered(candidates[i])) costs[i] *= kCoveredCostFactor;
    }
    return std::move(candidates[std::min_element(costs.begin(), costs.end()) - costs.begin()]);
  }

  bool searchesText(const IndexAccess& scan) const {
    return text_ != nullptr && scan.definition->kind == IndexKind::Text;
  }

  PlanNode::Ptr scanNode(IndexAccess scan) {
    if (scan.nearness != nullptr) return makeNearScan(plan_, std::move(scan));
    return searchesText(scan) ? makeTextScan(plan_, std::move(scan)) : makeIndexScan(plan_, std::move(scan));
  }

  // Whether nothing is read from the rows, and the bounds alone say which there are.
  bool needsOnlyKeys(const IndexAccess& scan, const Conjunction& query) const {
    if (!request_.neededPaths || !request_.neededPaths->empty() || !request_.sort.empty() || filter_ == nullptr)
      return false;
    const size_t conditions = filter_->kind() == PredicateKind::And ? filter_->children().size() : 1;
    return scan.settledConditions == conditions && query.conditions.size() == conditions && query.alternatives.empty();
  }

  PlanNode::Ptr read(Candidate chosen, const Conjunction& query) {
    sorted_ = chosen.sorted;
    for (size_t at = 0; at < chosen.scans.size(); ++at) {
      const auto& definition = chosen.scans[at].definition;
      if (at == 0 || definition != chosen.scans[at - 1].definition) definition->usage->note();
    }
    if (chosen.scans.size() > 1) return makeFetch(plan_, combine(std::move(chosen.scans)), filter_);
    IndexAccess& scan = chosen.scans.front();
    if (collection().schema().clustered && scan.index == collection().indexes().data())
      return makeClusteredScan(plan_, std::move(scan), filter_);
    if (needsOnlyKeys(scan, query)) return makeIndexScan(plan_, std::move(scan));
    if (isCovered(chosen)) return makeCoveredScan(plan_, std::move(scan), filter_);
    const std::string_view stage = searchesText(scan) ? "TEXT_MATCH" : "FETCH";
    return makeFetch(plan_, scanNode(std::move(scan)), filter_, stage);
  }

  PlanNode::Ptr combine(std::vector<IndexAccess> scans) {
    std::vector<PlanNode::Ptr> inputs;
    inputs.reserve(scans.size());
    // The text search goes first, so that whatever it finds has a score.
    for (IndexAccess& scan : scans) {
      const auto place = searchesText(scan) ? inputs.begin() : inputs.end();
      inputs.insert(place, scanNode(std::move(scan)));
    }
    return sorted_ ? makeMerge(plan_, std::move(inputs), request_.sort) : makeUnion(plan_, std::move(inputs));
  }

  const QueryRequest& request_;
  PlanState& plan_;
  const Predicate* filter_;
  // How many records the skip and the limit consume together.
  std::optional<int64_t> wanted_;
  std::optional<size_t> hinted_;
  const Predicate* text_ = nullptr;
  const Predicate* near_ = nullptr;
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
