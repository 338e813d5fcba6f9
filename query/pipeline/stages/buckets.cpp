// $bucket and $bucketAuto.

#include <algorithm>
#include <cmath>

#include "core/compare.hpp"
#include "core/key_encoding.hpp"
#include "core/text.hpp"
#include "query/expression/accumulator.hpp"
#include "query/expression/merged_fields.hpp"
#include "query/expression/owned_value.hpp"
#include "query/expression/parser.hpp"
#include "query/pipeline/granularity.hpp"
#include "query/pipeline/held_row.hpp"
#include "query/pipeline/stages/families.hpp"
#include "query/sort/sorter.hpp"

namespace mayfly {
namespace {

DocView countingOutput(QueryContext& context) {
  return context.constants.copy(Document::of({{"count", Document::of({{"$sum", 1}}).view()}}).view());
}

Value constantOf(Value spec, ErrorCode otherwise, QueryContext& context) {
  const auto constant = parseExpression(spec, context)->constant();
  if (!constant) fail(otherwise, "the boundaries and the default of $bucket must be constant, not {}", describe(spec));
  return *constant;
}

std::vector<Value> parseBoundaries(Value spec, QueryContext& context) {
  if (!spec.isArray()) fail(ErrorCode{40200}, "'boundaries' must be an array, not {}", describe(spec));
  std::vector<Value> boundaries;
  for (const Value element : spec.asArray()) boundaries.push_back(constantOf(element, ErrorCode{40191}, context));
  if (boundaries.size() < 2) fail(ErrorCode{40192}, "'boundaries' must have at least 2 values");
  for (size_t at = 1; at < boundaries.size(); ++at) {
    if (rankOf(boundaries[at - 1]) != rankOf(boundaries[at]))
      fail(ErrorCode{40193}, "all 'boundaries' must have the same type");
    if (compareValues(boundaries[at - 1], boundaries[at], context.collator.get()) >= 0)
      fail(ErrorCode{40194}, "'boundaries' must be in ascending order");
  }
  return boundaries;
}

void addSwitch(Builder& out, Value key, std::span<const Value> boundaries, std::optional<Value> fallback) {
  const auto pushComparison = [&](std::string_view comparison, Value boundary) {
    out.pushObject([&] {
      out.addArray(comparison, [&] {
        out.push(key);
        out.pushObject({{"$const", boundary}});
      });
    });
  };
  out.addArray("branches", [&] {
    for (size_t at = 1; at < boundaries.size(); ++at) {
      out.pushObject([&] {
        out.addObject("case", [&] {
          out.addArray("$and", [&] {
            pushComparison("$gte", boundaries[at - 1]);
            pushComparison("$lt", boundaries[at]);
          });
        });
        out.addObject("then", {{"$const", boundaries[at - 1]}});
      });
    }
  });
  if (fallback) out.addObject("default", {{"$const", nullIfMissing(*fallback)}});
}

// Shorthand for a $group by a $switch, and a $sort.
void bucket(const Field& spec, QueryContext& context, Stages& out) {
  Value key;
  std::vector<Value> boundaries;
  std::optional<Value> fallback;
  DocView output = countingOutput(context);
  for (const auto& [name, value] : objectArgument(spec, ErrorCode{40201})) {
    if (name == "groupBy") {
      if (!isReference(value) && !isOperatorObject(value))
        fail(ErrorCode{40202}, "'groupBy' must be a field path or an operator, not {}", describe(value));
      key = value;
    } else if (name == "boundaries") {
      boundaries = parseBoundaries(value, context);
    } else if (name == "default") {
      fallback = constantOf(value, ErrorCode{40195}, context);
    } else if (name == "output") {
      output = objectArgument({name, value}, ErrorCode{40196});
    } else {
      fail(ErrorCode{40197}, "$bucket has no option named {}", describe(name));
    }
  }
  if (key.isMissing() || boundaries.empty()) fail(ErrorCode{40198}, "$bucket requires 'groupBy' and 'boundaries'");
  const ValueLess less{context.collator.get()};
  if (fallback && !less(*fallback, boundaries.front()) && less(*fallback, boundaries.back()))
    fail(ErrorCode{40199}, "the 'default' of $bucket must lie outside its boundaries");
  Builder group;
  group.addObject("_id", [&] { group.addObject("$switch", [&] { addSwitch(group, key, boundaries, fallback); }); });
  group.addAll(output);
  appendStage("$group", group.finish(), context, out);
  appendStage("$sort", Document::of({{"_id", 1}}).view(), context, out);
}

class AutomaticBuckets final : public BlockingStage {
 public:
  AutomaticBuckets(const Field& spec, QueryContext& context) : BlockingStage(spec, context) {
    for (const Field& field : objectArgument(spec, ErrorCode{40240})) read(field);
    if (!key_ || !bucketsLeft_) fail(ErrorCode{40246}, "$bucketAuto requires 'groupBy' and 'buckets'");
    if (*bucketsLeft_ <= 0) fail(ErrorCode{40243}, "'buckets' must be greater than 0");
    if (outputs_.empty()) parseOutputs(countingOutput(context));
  }

 private:
  struct Output {
    std::string_view name;
    AccumulationPtr accumulation;
  };
  struct Entry {
    OwnedValue key;
    HeldRow held;
  };

  void read(const Field& field) {
    const auto& [name, value] = field;
    if (name == "groupBy") {
      if (!isReference(value) && !isOperatorObject(value))
        fail(ErrorCode{40239}, "'groupBy' must be a field path or an operator, not {}", describe(value));
      key_ = parseExpression(value, context());
    } else if (name == "buckets") {
      if (!value.isNumber()) fail(ErrorCode{40241}, "'buckets' must be a number, not {}", describe(value));
      bucketsLeft_ = toExactInt32(value);
      if (!bucketsLeft_) fail(ErrorCode{40242}, "'buckets' must be a 32-bit integer, not {}", describe(value));
    } else if (name == "output") {
      parseOutputs(objectArgument(field, ErrorCode{40244}));
    } else if (name == "granularity") {
      if (!value.isString()) fail(ErrorCode{40261}, "'granularity' must be a string, not {}", describe(value));
      granularity_.emplace(value.asString());
    } else {
      fail(ErrorCode{40245}, "$bucketAuto has no option named {}", describe(name));
    }
  }

  void parseOutputs(DocView fields) {
    for (const Field& field : fields) outputs_.push_back({field.name, parseAccumulation(field, context())});
  }

  void consume(Row row) override {
    context().operation->tickBytes(row.document.size());
    Value key = key_->evaluate({context(), scratch_, row});
    if (granularity_) {
      if (!key.isNumber()) fail(ErrorCode{40258}, "a granularity needs numbers, not {}", describe(key));
      if (key.isNan()) fail(ErrorCode{40259}, "a granularity needs numbers, not NaN");
      if (key.toDouble() < 0) fail(ErrorCode{40260}, "a granularity needs numbers that are not negative");
    }
    key = nullIfMissing(key);
    std::string order;
    appendKey(order, key, context().collator.get());
    Entry entry{OwnedValue(key), HeldRow(row)};
    scratch_.clear();
    heldBytes_ += sizeof(Entry) + 2 * order.size() + entry.held.footprint();
    holdBytes(heldBytes_);
    sorter_.add(order, [&] { return std::move(entry); });
  }

  void finish() override {
    sorter_.sort(*context().operation);
    bucketSize_ = std::max<int64_t>(1, std::llround(static_cast<double>(sorter_.size()) / bucketsLeft_.value_or(1)));
    upcoming_ = sorter_.next();
  }

  bool produce(Row& row) override {
    if (upcoming_ == nullptr) return false;
    result_.clear();
    const Frame frame{context(), result_, {}};
    for (const Output& output : outputs_) accumulators_.push_back(output.accumulation->start(frame));
    if (lowest_.isMissing())
      lowest_ = granularity_ ? granularity_->below(upcoming_->key.get(), bounds_) : upcoming_->key.get();
    const Value highest = fillBucket();

    MergedFields fields;
    fields.set({"_id", makeObject(frame, [&](Builder& out) { out.add({{"min", lowest_}, {"max", highest}}); })});
    for (size_t at = 0; at < outputs_.size(); ++at) fields.set({outputs_[at].name, accumulators_[at]->result(frame)});
    row = {fields.toObject(frame).asDocument()};
    lowest_ = highest;
    accumulators_.clear();
    holdBytes(heldBytes_ + result_.footprint());
    return true;
  }

  // Returns the bucket's upper boundary.
  Value fillBucket() {
    const bool isLast = bucketsLeft_ == 1;
    bucketsLeft_ = bucketsLeft_.value_or(1) - 1;
    Value highest;
    for (int64_t taken = 0; upcoming_ != nullptr && (isLast || taken < bucketSize_); ++taken) highest = take();
    const auto compareUpcoming = [&](Value with) {
      return upcoming_ != nullptr ? compareValues(upcoming_->key.get(), with, context().collator.get()) : 1;
    };
    const Value boundary = granularity_ ? granularity_->above(highest, bounds_) : Value();
    // Equal keys are never parted.
    while (compareUpcoming(highest) == 0) highest = take();
    if (!granularity_) return upcoming_ != nullptr ? upcoming_->key.get() : highest;
    while (compareUpcoming(boundary) < 0) take();
    // Nothing follows zero in a series.
    return !boundary.isTruthy() && upcoming_ != nullptr ? granularity_->below(upcoming_->key.get(), bounds_) : boundary;
  }

  // Adds the upcoming row to the bucket, and returns its key.
  Value take() {
    Entry& entry = *std::exchange(upcoming_, sorter_.next());
    const Frame frame{context(), scratch_, entry.held.row()};
    frame.tick();
    heldBytes_ -= entry.held.footprint();
    size_t bytes = heldBytes_;
    for (size_t at = 0; at < outputs_.size(); ++at) {
      accumulators_[at]->add(outputs_[at].accumulation->input().evaluate(frame), frame);
      holdBytes(bytes += accumulators_[at]->heldBytes());
    }
    scratch_.clear();
    entry.held = {};
    return entry.key.get();
  }

  ExpressionPtr key_;
  std::optional<int32_t> bucketsLeft_;
  std::optional<Granularity> granularity_;
  std::vector<Output> outputs_;

  Sorter<Entry> sorter_;
  size_t heldBytes_ = 0;
  int64_t bucketSize_ = 1;
  Entry* upcoming_ = nullptr;
  Value lowest_;
  std::vector<std::unique_ptr<Accumulator>> accumulators_;
  Arena scratch_;
  Arena bounds_;
  Arena result_;
};

constexpr StageDefinition kStages[] = {
    {"$bucket", Placement::Aggregate, bucket},
    {"$bucketAuto", Placement::Aggregate, construct<AutomaticBuckets>},
};

}  // namespace

const StageFamily kBucketStages = kStages;

}  // namespace mayfly
