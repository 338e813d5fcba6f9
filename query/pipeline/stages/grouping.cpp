// $group, and the stages that are shorthand for it.

#include "core/text.hpp"
#include "query/expression/accumulator.hpp"
#include "query/expression/names.hpp"
#include "query/expression/parser.hpp"
#include "query/expression/results.hpp"
#include "query/expression/value_set.hpp"
#include "query/pipeline/host.hpp"
#include "query/pipeline/stages/families.hpp"

namespace mayfly {
namespace {

// About what an accumulator takes before it holds anything.
constexpr size_t kAccumulatorBytes = 96;

class Group final : public BlockingStage {
 public:
  Group(const Field& spec, QueryContext& context) : BlockingStage(spec, context), keys_(context.collator.get()) {
    const DocView fields = objectArgument(spec, ErrorCode{15947});
    const bool fitted = context.fitsSlotEngine;
    parse(fields);
    // Some operators follow the engine that mongod would use, and a later field may have ruled that one out.
    if (fitted && !context.fitsSlotEngine) parse(fields);
  }

 private:
  struct Output {
    std::string_view name;
    AccumulationPtr accumulation;
  };

  void parse(DocView fields) {
    PipelineHost* host = context().host;
    // An error ends the query, so nothing reads the flag after one.
    if (host != nullptr) host->parsesGroup = true;
    parseFields(fields);
    if (host != nullptr) host->parsesGroup = false;
  }

  void parseFields(DocView fields) {
    outputs_.clear();
    ValueSet names;
    for (const Field& field : fields) {
      const bool isNew = names.insert(field.name).isNew;
      if (field.name == "_id") {
        if (!isNew) fail(ErrorCode{15948}, "a group's _id may only be given once");
        parseKey(field.value);
        continue;
      }
      outputs_.push_back({field.name, parseAccumulation(field, context())});
      checkFieldPath(field.name);
      if (!isNew) fail(ErrorCode{16406}, "the field {} is given twice", describe(field.name));
    }
    if (!key_) fail(ErrorCode{15955}, "a group requires an _id");
  }

  void parseKey(Value spec) {
    if (spec.isObject() && !isOperatorObject(spec)) {
      const DocView fields = spec.asDocument();
      for (const Field& field : fields) {
        if (field.value.isBoolOrNumber()) {
          fail(ErrorCode{17390}, "a group's _id cannot include fields as a projection does; use a path or $literal");
        }
      }
      if (fields.count() == 1) {
        soleKeyName_ = fields.first().name;
        checkFieldName(*soleKeyName_);
        spec = fields.first().value;
      }
    }
    key_ = parseExpression(spec, context());
  }

  void consume(Row row) override {
    context().operation->tick();
    const Frame frame{context(), scratch_, row};
    size_t at = groupOf(key_->evaluate(frame)) * outputs_.size();
    for (const Output& output : outputs_) {
      Accumulator& accumulator = *accumulators_[at++];
      if (!accumulator.needsInput()) continue;
      const Value input = output.accumulation->input().evaluate(frame);
      context().operation->tickBytes(input.bytes().size());
      heldBytes_ -= accumulator.heldBytes();
      accumulator.add(input, frame);
      holdBytes(heldBytes_ += accumulator.heldBytes());
    }
    scratch_.clear();
  }

  size_t groupOf(Value key) {
    key = nullIfMissing(key);
    const auto [group, isNew] = keys_.insert(key);
    if (!isNew) return group;
    keys_.replace(group, keyBytes_.copy(key));
    heldBytes_ += 2 * sizeof(Value) + key.bytes().size() + outputs_.size() * kAccumulatorBytes;
    const Value id = idOf(key);
    const Frame frame{context(), scratch_, {id.isObject() ? id.asDocument() : DocView()}};
    for (const Output& output : outputs_) {
      accumulators_.push_back(output.accumulation->start(frame));
      heldBytes_ += accumulators_.back()->heldBytes();
    }
    holdBytes(heldBytes_);
    return group;
  }

  Value idOf(Value key) {
    if (!soleKeyName_) return key;
    return makeObject({context(), scratch_, {}}, [&](Builder& out) { out.add(*soleKeyName_, key); });
  }

  bool produce(Row& row) override {
    if (produced_ >= keys_.size()) {
      releaseGroups();
      return false;
    }
    context().operation->tick();
    out_.clear();
    addOutput("_id", idOf(keys_.values()[produced_]));
    size_t at = produced_++ * outputs_.size();
    for (const Output& output : outputs_) {
      const std::unique_ptr<Accumulator> accumulator = std::move(accumulators_[at++]);
      addOutput(output.name, accumulator->result({context(), scratch_, {}}));
      heldBytes_ -= std::min(heldBytes_, accumulator->heldBytes());
    }
    scratch_.clear();
    holding().set(heldBytes_ + out_.capacity());
    row = {out_.finish()};
    return true;
  }

  void releaseGroups() {
    keys_ = ValueSet();
    keyBytes_ = Arena();
    accumulators_ = decltype(accumulators_)();
    out_.reset();
    holdBytes(0);
  }

  void addOutput(std::string_view name, Value value) {
    checkNesting(value, 1);
    out_.add(name, value);
  }

  ExpressionPtr key_;
  // An _id of one field groups by that field's value, so a missing value becomes null there too, as on mongod.
  std::optional<std::string_view> soleKeyName_;
  std::vector<Output> outputs_;

  ValueSet keys_;
  Arena keyBytes_;
  // For each group in turn, one for each output.
  std::vector<std::unique_ptr<Accumulator>> accumulators_;
  size_t heldBytes_ = 0;
  size_t produced_ = 0;
  Arena scratch_;
  Builder out_;
};

class Count final : public BlockingStage {
 public:
  Count(const Field& spec, QueryContext& context) : BlockingStage(spec, context) {
    if (!spec.value.isString()) fail(ErrorCode{40156}, "$count takes a field name, not {}", describe(spec.value));
    const std::string_view name = spec.value.asString();
    if (name.empty()) fail(ErrorCode{40157}, "the field name of $count may not be empty");
    if (isOperatorName(name)) fail(ErrorCode{40158}, "the field name of $count may not start with '$'");
    if (hasNul(name)) fail(ErrorCode{40159}, "the field name of $count may not contain a null byte");
    if (name.find('.') != std::string_view::npos)
      fail(ErrorCode{40160}, "the field name of $count may not contain '.'");
    if (name == "_id") fail(ErrorCode{15948}, "the field name of $count may not be _id");
  }

 private:
  void consume(Row /*row*/) override { ++count_; }

  bool produce(Row& row) override {
    if (count_ == 0) return false;
    result_ = Document::of({{spec().value.asString(), Value::narrowest(std::exchange(count_, 0))}});
    row = {result_.view()};
    return true;
  }

  int64_t count_ = 0;
  Document result_;
};

void sortByCount(const Field& spec, QueryContext& context, Stages& out) {
  if (!isReference(spec.value) && !isOperatorObject(spec.value)) {
    const int code = spec.value.isObject() ? 40147 : spec.value.isString() ? 40148 : 40149;
    fail(ErrorCode{code}, "$sortByCount takes a field path or an operator, not {}", describe(spec.value));
  }
  Builder group;
  group.add("_id", spec.value);
  group.addObject("count", {{"$sum", 1}});
  appendStage("$group", group.finish(), context, out);
  appendStage("$sort", Document::of({{"count", -1}}).view(), context, out);
}

constexpr StageDefinition kStages[] = {
    {"$count", Placement::Aggregate, construct<Count>},
    {"$group", Placement::Aggregate, construct<Group>},
    {"$sortByCount", Placement::Aggregate, sortByCount},
};

}  // namespace

const StageFamily kGroupingStages = kStages;

}  // namespace mayfly
