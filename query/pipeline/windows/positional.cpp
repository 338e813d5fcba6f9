// The window functions that take no window, and go by a row's place in its partition.

#include "core/compare.hpp"
#include "core/text.hpp"
#include "query/expression/call.hpp"
#include "query/expression/widening.hpp"
#include "query/pipeline/windows/function.hpp"

namespace mayfly {
namespace {

class Ranking final : public WindowFunction {
 public:
  // What rows that sort alike get.
  enum class Ties : uint8_t { SameWithGaps, SameWithoutGaps, Different };

  Ranking(const WindowRequest& request, Ties ties) : ties_(ties) {
    request.requireNoWindow(ErrorCode{5371601});
    if (!request.argument.isObject() || !request.argument.asDocument().empty())
      fail(ErrorCode{5371603}, "{} takes an empty object, not {}", request.name, describe(request.argument));
    request.requireSortByOneField(ErrorCode{5371602});
  }

  void start(Partition& partition) override {
    partition_ = &partition;
    rank_ = 0;
  }
  Value valueAt(size_t position, const Frame& /*frame*/) override {
    if (position == 0 || ties_ == Ties::Different || !partition_->sortAlike(position - 1, position))
      rank_ = ties_ == Ties::SameWithoutGaps ? rank_ + 1 : static_cast<int64_t>(position) + 1;
    return Value::narrowest(rank_);
  }

 private:
  Ties ties_;
  const Partition* partition_ = nullptr;
  int64_t rank_ = 0;
};

// Works out the results for a whole partition at once, from its inputs.
class ColumnFunction : public WindowFunction {
 public:
  void start(Partition& partition) final {
    values_ = partition.column(*input_);
    transform(values_, partition);
  }
  Value valueAt(size_t position, const Frame& /*frame*/) final { return values_[position]; }

 protected:
  ColumnFunction(const WindowRequest& request, Value input) : input_(parseExpression(input, request.context)) {
    request.requireNoWindow();
    if (!input_) fail(ErrorCode::FailedToParse, "{} lacks the expression to apply it to", request.name);
  }
  virtual void transform(std::vector<Value>& values, Partition& partition) = 0;

 private:
  ExpressionPtr input_;
  std::vector<Value> values_;
};

class Shift final : public ColumnFunction {
 public:
  explicit Shift(const WindowRequest& request) : ColumnFunction(request, request.objectArgument()["output"]) {
    const DocView fields = request.objectArgument();
    const auto by = toExactInt32(fields["by"]);
    const ExpressionPtr fallback = parseExpression(fields["default"], request.context);
    if (!by || fields.count() != (fallback ? 3U : 2U))
      fail(ErrorCode::FailedToParse, "$shift takes 'output', an integer as 'by', and perhaps 'default'");
    const auto constant = fallback ? fallback->constant() : Value::null();
    if (!constant) fail(ErrorCode::FailedToParse, "the 'default' of $shift must be constant");
    if (request.sort.empty()) fail(ErrorCode::FailedToParse, "$shift requires a 'sortBy'");
    by_ = *by;
    fallback_ = *constant;
  }

 private:
  void transform(std::vector<Value>& values, Partition& /*partition*/) override {
    const std::vector<Value> inputs = values;
    const auto size = static_cast<int64_t>(values.size());
    for (int64_t at = 0; at < size; ++at) {
      const Value shifted = at + by_ >= 0 && at + by_ < size ? inputs[at + by_] : Value();
      values[at] = shifted.isMissing() ? fallback_ : shifted;
    }
  }

  int64_t by_;
  Value fallback_;
};

// "Last observation carried forward".
class CarriedForward final : public ColumnFunction {
 public:
  explicit CarriedForward(const WindowRequest& request) : ColumnFunction(request, request.argument) {}

 private:
  void transform(std::vector<Value>& values, Partition& /*partition*/) override {
    Value last = Value::null();
    for (Value& value : values) last = value = value.isNullish() ? last : value;
  }
};

class LinearFill final : public ColumnFunction {
 public:
  explicit LinearFill(const WindowRequest& request) : ColumnFunction(request, request.argument) {
    request.requireSortByOneField(ErrorCode{605001});
  }

 private:
  void transform(std::vector<Value>& values, Partition& partition) override {
    std::optional<size_t> known;
    for (size_t at = 0; at < values.size(); ++at) {
      checkRow(values[at], at, partition);
      if (values[at].isNullish()) {
        values[at] = Value::null();
        continue;
      }
      if (known) interpolate(values, *known, at, partition);
      known = at;
    }
  }

  static void checkRow(Value value, size_t position, Partition& partition) {
    if (!value.isNullish() && !value.isNumber())
      fail(ErrorCode::TypeMismatch, "$linearFill fills in numbers, not {}", describe(value));
    const Value x = partition.sortValue(position);
    if ((!x.isNumber() && !x.is(Type::Date)) || rankOf(x) != rankOf(partition.sortValue(0)))
      fail(ErrorCode::TypeMismatch, "$linearFill sorts by numbers or by dates, not by {}", describe(x));
    if (position > 0 && partition.sortAlike(position - 1, position))
      fail(ErrorCode{6050106}, "$linearFill cannot have {} twice in the field that it sorts by", describe(x));
  }

  static void interpolate(std::vector<Value>& values, size_t from, size_t to, Partition& partition) {
    const auto xAt = [&](size_t position) {
      const Value x = partition.sortValue(position);
      return x.is(Type::Date) ? Value(x.asDate().millis) : x;
    };
    Arena scratch;
    const Widening math(scratch);
    for (size_t at = from + 1; at < to; ++at, scratch.clear()) {
      partition.context().operation->tick();
      const Value slope = math.divide(math.subtract(values[to], values[from]), math.subtract(xAt(to), xAt(from)));
      values[at] = partition.keep(math.add(math.multiply(slope, math.subtract(xAt(at), xAt(from))), values[from]));
    }
  }
};

// Like mongod, it calculates in decimals.
class ExponentialAverage final : public ColumnFunction {
 public:
  explicit ExponentialAverage(const WindowRequest& request)
      : ColumnFunction(request, request.objectArgument()["input"]), weight_(weightOf(request.objectArgument())) {
    if (request.sort.empty()) fail(ErrorCode::FailedToParse, "$expMovingAvg requires a 'sortBy'");
  }

 private:
  static Decimal weightOf(DocView fields) {
    const Value alpha = fields["alpha"];
    const int64_t rows = fields["N"].toExactInt64().value_or(0);
    const bool isFraction = alpha.isNumber() && compareValues(alpha, 0) > 0 && compareValues(alpha, 1) < 0;
    if (fields.count() != 2 || (rows <= 0 && !isFraction))
      fail(ErrorCode::FailedToParse,
           "$expMovingAvg takes 'input', and a positive integer 'N' or an 'alpha' between 0 and 1");
    return isFraction ? alpha.toDecimal()
                      : Decimal::fromInteger(2) / (Decimal::fromInteger(rows) + Decimal::fromInteger(1));
  }

  void transform(std::vector<Value>& values, Partition& partition) override {
    std::optional<Decimal> average;
    for (Value& value : values) {
      partition.context().operation->tick();
      sawDecimal_ = sawDecimal_ || value.is(Type::Decimal);
      if (value.isNumber())
        average =
            average ? value.toDecimal() * weight_ + *average * (Decimal::fromInteger(1) - weight_) : value.toDecimal();
      value = !average ? Value::null() : sawDecimal_ ? partition.keep(Value(*average)) : Value(average->toDouble());
    }
  }

  Decimal weight_;
  // As on mongod, this outlasts a partition.
  bool sawDecimal_ = false;
};

constexpr WindowOperator kOperators[] = {
    {"$denseRank", makeWindowFunction<Ranking, Ranking::Ties::SameWithoutGaps>},
    {"$documentNumber", makeWindowFunction<Ranking, Ranking::Ties::Different>},
    {"$expMovingAvg", makeWindowFunction<ExponentialAverage>},
    {"$linearFill", makeWindowFunction<LinearFill>},
    {"$locf", makeWindowFunction<CarriedForward>},
    {"$rank", makeWindowFunction<Ranking, Ranking::Ties::SameWithGaps>},
    {"$shift", makeWindowFunction<Shift>},
};

}  // namespace

const WindowFamily kPositionalWindows = kOperators;

}  // namespace mayfly
