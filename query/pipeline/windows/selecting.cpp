// The window functions whose results are some of their inputs.

#include <algorithm>
#include <deque>
#include <ext/pb_ds/assoc_container.hpp>
#include <map>
#include <set>

#include "core/compare.hpp"
#include "core/key_encoding.hpp"
#include "query/expression/accumulator.hpp"
#include "query/expression/accumulators/percentiles.hpp"
#include "query/expression/results.hpp"
#include "query/pipeline/windows/function.hpp"

namespace mayfly {
namespace {

// About what an entry of a tree takes.
constexpr size_t kTreeNodeBytes = 80;

// The named arguments of a function that $group has too, checked as they are there.
DocView checkedArguments(const WindowRequest& request) {
  const DocView written = request.context.constants.copy(Document::of({{request.name, request.argument}}).view());
  Arena scratch;
  parseAccumulation({"result", written}, request.context)->start({request.context, scratch, {}});
  return request.argument.asDocument();
}

// How many inputs a function such as $firstN or $first keeps.
class Quota {
 public:
  // The names of those that give an array end in N.
  explicit Quota(const WindowRequest& request) : isSingle_(!request.name.ends_with('N')) {
    if (isSingle_) return;
    Arena scratch;
    const ExpressionPtr count = parseExpression(request.argument.asDocument()["n"], request.context);
    count_ = static_cast<size_t>(count->evaluate({request.context, scratch, {}}).toInt64());
  }

  static Value inputOf(const WindowRequest& request) {
    return request.name.ends_with('N') ? checkedArguments(request)["input"] : request.argument;
  }
  bool isSingle() const { return isSingle_; }
  size_t outOf(size_t available) const { return std::min(count_, available); }
  Value resultOf(const std::vector<Value>& kept, const Frame& frame) const {
    if (!isSingle_) return makeArrayOf(frame, kept);
    return kept.empty() ? Value::null() : nullIfMissing(kept.front());
  }

 private:
  bool isSingle_;
  size_t count_ = 1;
};

// $first, $firstN, $last and $lastN.
class End final : public SlidingFunction {
 public:
  End(const WindowRequest& request, bool isLast)
      : SlidingFunction(request, Quota::inputOf(request)), quota_(request), isLast_(isLast) {}

 private:
  bool readsOnlyEnds() const override { return quota_.isSingle(); }
  // For its errors.
  void enter(size_t position, const Frame& /*frame*/) override { input(position); }
  Value result(const Frame& frame) override {
    const size_t count = quota_.outOf(window().end - window().begin);
    const size_t first = isLast_ ? window().end - count : window().begin;
    kept_.clear();
    for (size_t at = first; at < first + count; ++at) kept_.push_back(input(at));
    return quota_.resultOf(kept_, frame);
  }

  Quota quota_;
  bool isLast_;
  std::vector<Value> kept_;
};

// $min, $max, $top, $bottom, and their forms with an `n`.
class Extreme final : public SlidingFunction {
 public:
  enum class Kind : uint8_t { Min, Max, Top, Bottom };

  Extreme(const WindowRequest& request, Kind kind)
      : SlidingFunction(request, kind < Kind::Top ? Quota::inputOf(request) : checkedArguments(request)["output"]),
        quota_(request),
        kind_(kind),
        onlyGrows_(WindowBounds(request).onlyGrows()),
        pattern_(SortPattern::byExpressions(
            kind < Kind::Top ? DocView() : request.argument.asDocument()["sortBy"].asDocument(), request.context)),
        holding_(request.context) {}

 private:
  // A key, and the position that breaks a tie. That is negated for $max, where the later one comes first.
  using Entry = std::pair<std::string, int64_t>;

  void reset() override {
    entries_.clear();
    keyBytes_ = 0;
  }
  void enter(size_t position, const Frame& frame) override {
    // For its errors: $top and $bottom evaluate the output of every row that enters.
    input(position);
    if (!takesPart(position)) return;
    Entry entry = entryAt(position, frame);
    // Where none ever leaves, only the best so far can matter, and an equal does not displace one.
    if (onlyGrows_ && kind_ != Kind::Bottom && quota_.outOf(entries_.size() + 1) == entries_.size()) {
      if (entry.first >= entries_.rbegin()->first) return;
      erase(std::prev(entries_.end()));
    }
    keyBytes_ += entry.first.size();
    entries_.insert(std::move(entry));
    holding_.set(keyBytes_ + entries_.size() * kTreeNodeBytes);
  }
  void leave(size_t position, const Frame& frame) override {
    if (takesPart(position)) erase(entries_.find(entryAt(position, frame)));
  }
  void erase(std::set<Entry>::const_iterator entry) {
    if (entry == entries_.end()) return;
    keyBytes_ -= entry->first.size();
    entries_.erase(entry);
  }

  bool takesPart(size_t position) { return kind_ >= Kind::Top || !input(position).isNullish(); }

  Entry entryAt(size_t position, const Frame& frame) {
    Entry entry{"", static_cast<int64_t>(position) * (kind_ == Kind::Max ? -1 : 1)};
    if (kind_ < Kind::Top) appendKey(entry.first, input(position), frame.collator(), kind_ == Kind::Max);
    if (kind_ >= Kind::Top) pattern_.appendSortKey(entry.first, partition().row(position), frame.query);
    return entry;
  }

  Value result(const Frame& frame) override {
    const size_t count = quota_.outOf(entries_.size());
    auto entry = kind_ == Kind::Bottom ? std::prev(entries_.end(), static_cast<ptrdiff_t>(count)) : entries_.begin();
    kept_.clear();
    for (; kept_.size() < count; ++entry) kept_.push_back(input(static_cast<size_t>(std::abs(entry->second))));
    return quota_.resultOf(kept_, frame);
  }

  Quota quota_;
  Kind kind_;
  bool onlyGrows_;
  SortPattern pattern_;
  Holding holding_;
  std::set<Entry> entries_;
  size_t keyBytes_ = 0;
  std::vector<Value> kept_;
};

class Push final : public SlidingFunction {
 public:
  explicit Push(const WindowRequest& request) : SlidingFunction(request, request.argument) {}

 private:
  void reset() override { present_.clear(); }
  void enter(size_t position, const Frame& /*frame*/) override {
    if (!input(position).isMissing()) present_.push_back(input(position));
  }
  void leave(size_t position, const Frame& /*frame*/) override {
    if (!input(position).isMissing()) present_.pop_front();
  }
  Value result(const Frame& frame) override { return makeArrayOf(frame, present_); }

  std::deque<Value> present_;
};

class AddToSet final : public SlidingFunction {
 public:
  explicit AddToSet(const WindowRequest& request)
      : SlidingFunction(request, request.argument), equals_(ValueLess{request.context.collator.get()}) {}

 private:
  // Values that compare equal, of which the oldest stands for all.
  struct Equals {
    std::vector<Value> values;
    size_t gone = 0;
  };

  void reset() override { equals_.clear(); }
  void enter(size_t position, const Frame& /*frame*/) override {
    if (!input(position).isMissing()) equals_[input(position)].values.push_back(input(position));
  }
  void leave(size_t position, const Frame& /*frame*/) override {
    if (input(position).isMissing()) return;
    const auto found = equals_.find(input(position));
    if (++found->second.gone == found->second.values.size()) equals_.erase(found);
  }
  Value result(const Frame& frame) override {
    return makeArray(frame, [&](Builder& out) {
      for (const auto& [value, equals] : equals_) out.push(equals.values[equals.gone]);
    });
  }

  std::map<Value, Equals, ValueLess> equals_;
};

class Percentiles final : public SlidingFunction {
 public:
  explicit Percentiles(const WindowRequest& request)
      : SlidingFunction(request, checkedArguments(request)["input"]),
        onlyGrows_(WindowBounds(request).onlyGrows()),
        holding_(request.context) {
    if (const ExpressionPtr fractions = parseExpression(request.argument.asDocument()["p"], request.context))
      fractions_ = fractions->constant().value_or(Value());
  }

 private:
  // A number and its row, in a tree that finds one by its rank.
  using Entry = std::pair<double, size_t>;
  using Ranked = __gnu_pbds::tree<Entry, __gnu_pbds::null_type, std::less<>, __gnu_pbds::rb_tree_tag,
                                  __gnu_pbds::tree_order_statistics_node_update>;

  bool takesPart(size_t position) { return input(position).isNumber() && !input(position).isNan(); }

  void reset() override { numbers_.clear(); }
  void enter(size_t position, const Frame& /*frame*/) override {
    if (takesPart(position)) numbers_.insert({input(position).toDouble(), position});
    holding_.set(numbers_.size() * kTreeNodeBytes);
  }
  void leave(size_t position, const Frame& /*frame*/) override {
    if (takesPart(position)) numbers_.erase({input(position).toDouble(), position});
  }

  Value at(double fraction) const {
    if (numbers_.empty()) return Value::null();
    const double number = numbers_.find_by_order(percentilePosition(fraction, numbers_.size()))->first;
    return onlyGrows_ ? asDigestGives(number, fraction) : number;
  }

  Value result(const Frame& frame) override {
    if (fractions_.isMissing()) return at(0.5);
    return makeArray(frame, [&](Builder& out) {
      for (const Value fraction : fractions_.asArray()) out.push(at(fraction.toDouble()));
    });
  }

  // Missing for the median.
  Value fractions_;
  bool onlyGrows_;
  Ranked numbers_;
  Holding holding_;
};

constexpr WindowOperator kOperators[] = {
    {"$addToSet", makeWindowFunction<AddToSet>},
    {"$bottom", makeWindowFunction<Extreme, Extreme::Kind::Bottom>},
    {"$bottomN", makeWindowFunction<Extreme, Extreme::Kind::Bottom>},
    {"$first", makeWindowFunction<End, false>},
    {"$firstN", makeWindowFunction<End, false>},
    {"$last", makeWindowFunction<End, true>},
    {"$lastN", makeWindowFunction<End, true>},
    {"$max", makeWindowFunction<Extreme, Extreme::Kind::Max>},
    {"$maxN", makeWindowFunction<Extreme, Extreme::Kind::Max>},
    {"$median", makeWindowFunction<Percentiles>},
    {"$min", makeWindowFunction<Extreme, Extreme::Kind::Min>},
    {"$minN", makeWindowFunction<Extreme, Extreme::Kind::Min>},
    {"$percentile", makeWindowFunction<Percentiles>},
    {"$push", makeWindowFunction<Push>},
    {"$top", makeWindowFunction<Extreme, Extreme::Kind::Top>},
    {"$topN", makeWindowFunction<Extreme, Extreme::Kind::Top>},
};

}  // namespace

const WindowFamily kSelectingWindows = kOperators;

}  // namespace mayfly
