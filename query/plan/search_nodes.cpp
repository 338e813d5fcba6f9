// The nodes that search a text index for terms, and a geospatial index outward from a point.
#include <cmath>
#include <unordered_map>
#include <unordered_set>

#include "core/key_encoding.hpp"
#include "query/geo/geo_index.hpp"
#include "query/geo/geo_predicates.hpp"
#include "query/plan/index_scan.hpp"
#include "query/text/text_index.hpp"

namespace mayfly {
namespace {

class TextScan final : public PlanNode {
 public:
  TextScan(PlanState& plan, const IndexAccess& access)
      : PlanNode("TEXT_OR", plan, makeKeyScan(plan, access)),
        definition_(*access.definition),
        isOneTerm_(access.bounds[TextIndex::of(definition_).termField()].size() == 1) {}

  bool produce(Hit& hit) override {
    if (isOneTerm_) {
      if (!input().next(hit)) return false;
      metadata_.textScore = scoreIn(hit.key);
    } else {
      if (!std::exchange(isSummed_, true)) sumScores();
      if (position_ == scored_.size()) return false;
      std::tie(hit.record, metadata_.textScore) = scored_[position_++];
    }
    hit = {hit.record, nullptr, &metadata_};
    return true;
  }

 private:
  double scoreIn(std::string_view key) {
    for (size_t field = 0; field <= TextIndex::of(definition_).termField(); ++field)
      key.remove_prefix(encodedKeyLength(key, definition_.fields[field].descending));
    scratch_.clear();
    return decodeKey(key.substr(0, encodedKeyLength(key, false)), false, Type::Double, scratch_).asDouble();
  }

  void sumScores() {
    std::unordered_map<RecordId, size_t> places;
    for (Hit hit; input().next(hit);) {
      const auto [place, isNew] = places.try_emplace(hit.record, scored_.size());
      if (isNew) scored_.emplace_back(hit.record, 0);
      scored_[place->second].second += scoreIn(hit.key);
    }
  }

  // The scan below keeps it alive.
  const IndexDefinition& definition_;
  bool isOneTerm_;
  bool isSummed_ = false;
  std::vector<std::pair<RecordId, double>> scored_;
  size_t position_ = 0;
  Arena scratch_;
  Metadata metadata_;
};

// Searches discs that double in size. Once a disc is done, whatever has been found within it can go out in order.
class NearScan final : public PlanNode {
 public:
  NearScan(PlanState& plan, IndexAccess access)
      : PlanNode(access.definition->kind == IndexKind::Flat ? "GEO_NEAR_2D" : "GEO_NEAR_2DSPHERE", plan),
        access_(std::move(access)),
        definition_(Ref<const IndexDefinition>::share(access_.definition)),
        nearness_(Nearness::of(*access_.nearness)),
        reach_(nearness_.reach(GeoIndex::of(*definition_).grid())) {}

  bool produce(Hit& hit) override {
    while (true) {
      while (!isComplete() && (found_.empty() || found_.front().match.distance > searched_)) searchFurther();
      if (found_.empty()) return false;
      std::pop_heap(found_.begin(), found_.end());
      current_ = std::move(found_.back());
      found_.pop_back();
      // It may have changed since an earlier batch found it.
      const Document* stored = plan().collection->records().find(current_.record);
      if (stored == nullptr) continue;
      if (stored->isSameAs(current_.document)) break;
      consider(current_.record, *stored);
    }
    passed_ = current_.match.distance;
    metadata_.geoNearDistance = passed_;
    metadata_.geoNearPoint = current_.match.location;
    hit = {current_.record, &current_.document, &metadata_};
    return true;
  }

  void describe(Builder& out, bool withCounts) const override {
    out.add({{"keyPattern", definition_->keyPattern}, {"indexName", definition_->name}, {"indexVersion", 2}});
    if (withCounts) out.add("docsExamined", Value::narrowest(static_cast<int64_t>(seen_.size())));
  }

 private:
  struct Found {
    Nearness::Match match{};
    RecordId record = 0;
    Document document;

    // Reversed, since the heap keeps its largest on top.
    bool operator<(const Found& other) const {
      return std::tie(other.match.distance, other.record) < std::tie(match.distance, record);
    }
  };

  bool isComplete() const { return searched_ >= reach_; }

  void confineTo(double distance) {
    size_t field = 0;
    while (definition_->fields[field].path != nearness_.path()) ++field;
    access_.confineToCells(field, nearness_.cover(GeoIndex::of(*definition_).grid(), distance));
  }

  // The widest disc that holds few keys. Counting them reads none.
  double firstRadius() {
    constexpr size_t kFewKeys = 64;
    constexpr int kMostSteps = 8;
    constexpr double kStep = 8;
    double radius = reach_;
    for (int step = 0; step < kMostSteps && std::isnormal(radius / kStep); ++step, radius /= kStep) {
      confineTo(radius);
      if (estimateKeys(access_) <= kFewKeys) break;
    }
    return radius;
  }

  void searchFurther() {
    access_.index = &currentIndex(plan(), *definition_);
    searched_ = std::min(reach_, searched_ < 0 ? firstRadius() : searched_ * 2);
    confineTo(searched_);
    const Ptr keys = makeKeyScan(plan(), access_);
    for (Hit hit; keys->next(hit);) {
      if (seen_.insert(hit.record).second) consider(hit.record, *plan().collection->records().find(hit.record));
    }
  }

  void consider(RecordId record, const Document& document) {
    plan().query.operation->tickBytes(document.size());
    const auto match = nearness_.measure(document.view());
    if (!match || match->distance < passed_) return;
    found_.push_back({*match, record, document});
    std::push_heap(found_.begin(), found_.end());
  }

  IndexAccess access_;
  Ref<const IndexDefinition> definition_;
  const Nearness& nearness_;
  double reach_;
  // The radius of the last disc; negative before the first.
  double searched_ = -1;
  double passed_ = 0;
  std::unordered_set<RecordId> seen_;
  std::vector<Found> found_;
  Found current_;
  Metadata metadata_;
};

}  // namespace

PlanNode::Ptr makeTextScan(PlanState& plan, IndexAccess access) {
  // The best matches of a single term come first. Several terms add up in ascending order, which decides the rounding.
  access.backward = access.bounds[TextIndex::of(*access.definition).termField()].size() == 1;
  return std::make_unique<TextScan>(plan, access);
}

PlanNode::Ptr makeNearScan(PlanState& plan, IndexAccess access) {
  return std::make_unique<NearScan>(plan, std::move(access));
}

}  // namespace mayfly
