// $setWindowFields. Its functions are in ../windows.

#include <deque>

#include "core/arguments.hpp"
#include "core/key_encoding.hpp"
#include "core/text.hpp"
#include "query/expression/names.hpp"
#include "query/pipeline/stages/families.hpp"
#include "query/pipeline/windows/function.hpp"
#include "query/projection/tree.hpp"
#include "query/sort/sorter.hpp"

namespace mayfly {
namespace {

class ResultReference final : public Expression {
 public:
  explicit ResultReference(const Value& result) : result_(result) {}
  Value evaluate(const Frame& /*frame*/) const override { return result_; }

 private:
  const Value& result_;
};

class WindowFields final : public BlockingStage {
 public:
  WindowFields(const Field& spec, QueryContext& context) : BlockingStage(spec, context), writer_(context) {
    Value partitionBy;
    DocView sortBy;
    DocView output;
    readArguments(spec.name, objectArgument(spec, ErrorCode::FailedToParse),
                  {{"partitionBy", partitionBy}, {"sortBy", sortBy}, required("output", output)});
    partitionKey_ = parseExpression(partitionBy, context);
    if (partitionKey_) refuseArray(partitionKey_->constant().value_or(Value()));
    sort_ = SortPattern(sortBy);
    sort_.checkMetadata(context);
    for (const Field& field : output) {
      checkFieldPath(field.name);
      const Output& added = outputs_.emplace_back(Output{parseWindowFunction(field, sort_, context)});
      if (writer_.add(field.name, ProjectionTree::Action::Compute, std::make_unique<ResultReference>(added.result)) !=
          ProjectionTree::Collision::None)
        fail(ErrorCode{6307900}, "the output path {} conflicts with another", describe(field.name));
    }
  }

 private:
  struct Output {
    WindowFunctionPtr function;
    // For the current row.
    Value result;
  };

  static void refuseArray(Value key) {
    if (key.isArray()) fail(ErrorCode::TypeMismatch, "'partitionBy' may not give an array: {}", describe(key));
  }

  void consume(Row row) override {
    context().operation->tickBytes(row.document.size());
    Partition::Member member{HeldRow(row)};
    if (partitionKey_) {
      const Value key = partitionKey_->evaluate({context(), scratch_, row});
      refuseArray(key);
      appendKey(member.key, nullIfMissing(key), context().collator.get());
      member.partitionKeyBytes = member.key.size();
      scratch_.clear();
    }
    sort_.appendSortKey(member.key, row, context());
    heldBytes_ +=
        member.held.footprint() + 2 * (sizeof(std::string) + member.key.size()) + outputs_.size() * sizeof(Value);
    holdBytes(heldBytes_);
    sorter_.add(std::string(member.key), [&] { return std::move(member); });
  }

  void finish() override {
    sorter_.sort(*context().operation);
    upcoming_ = sorter_.next();
  }

  bool produce(Row& row) override {
    if (!partition_ || position_ == partition_->size()) {
      partition_.reset();
      if (upcoming_ == nullptr) {
        sorter_ = Sorter<Partition::Member>();
        writer_.releaseResult();
        holdBytes(0);
        return false;
      }
      startPartition();
    }
    row = partition_->row(position_);
    for (Output& output : outputs_) output.result = output.function->valueAt(position_, {context(), scratch_, row});
    ++position_;
    row.document = writer_.apply(row);
    scratch_.clear();
    holding().raiseTo(heldBytes_ + row.document.size());
    return true;
  }

  void startPartition() {
    const std::string key = upcoming_->key.substr(0, upcoming_->partitionKeyBytes);
    std::vector<Partition::Member> members;
    // No encoded value is a prefix of another.
    for (; upcoming_ != nullptr && upcoming_->key.starts_with(key); upcoming_ = sorter_.next())
      members.push_back(std::move(*upcoming_));
    partition_ = std::make_unique<Partition>(std::move(members), sort_, context());
    position_ = 0;
    for (const Output& output : outputs_) output.function->start(*partition_);
  }

  ExpressionPtr partitionKey_;
  SortPattern sort_;
  // `writer_` refers to their results.
  std::deque<Output> outputs_;
  ProjectionTree writer_;

  Sorter<Partition::Member> sorter_;
  size_t heldBytes_ = 0;
  Partition::Member* upcoming_ = nullptr;
  std::unique_ptr<Partition> partition_;
  size_t position_ = 0;
  Arena scratch_;
};

constexpr StageDefinition kStages[] = {{"$setWindowFields", Placement::Aggregate, construct<WindowFields>}};

}  // namespace

const StageFamily kWindowStages = kStages;

}  // namespace mayfly
