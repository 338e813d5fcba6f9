// The window functions that calculate: sums, means, deviations, covariances, derivatives and integrals.

#include <cmath>

#include "core/text.hpp"
#include "query/expression/accumulator.hpp"
#include "query/expression/accumulators/summation.hpp"
#include "query/expression/widening.hpp"
#include "query/pipeline/windows/function.hpp"

namespace mayfly {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

bool isFinite(Value number) { return !number.isNan() && !number.isInfinite(); }

// A total from which terms can be taken away again. Its type is that of the terms that are still in it.
class MovingSum {
 public:
  // `weight` is 1 to add the number and -1 to take it away.
  void change(Value number, int weight, Arena& arena) {
    count_ += weight;
    doubles_ += number.is(Type::Double) ? weight : 0;
    decimals_ += number.is(Type::Decimal) ? weight : 0;
    if (number.isNan()) {
      nans_ += weight;
    } else if (number.isInfinite()) {
      (number.toDouble() > 0 ? infinitiesAbove_ : infinitiesBelow_) += weight;
    } else if (number.is(Type::Decimal)) {
      finite_.add(weight > 0 ? number : arena.copy(-number.asDecimal()));
    } else if (weight < 0 && number.isIdenticalTo(std::numeric_limits<int64_t>::min())) {
      finite_.add(std::numeric_limits<int64_t>::max());
      finite_.add(1);
    } else {
      finite_.add(Widening(arena).multiply(number, weight));
    }
  }

  int64_t count() const { return count_; }

  Value total(Arena& arena) const {
    if (nans_ > 0 || infinitiesAbove_ > 0 || infinitiesBelow_ > 0) {
      const bool isNan = nans_ > 0 || (infinitiesAbove_ > 0 && infinitiesBelow_ > 0);
      const double special = isNan ? std::nan("") : infinitiesAbove_ > 0 ? kInfinity : -kInfinity;
      return decimals_ > 0 ? arena.copy(Decimal::fromDouble(special)) : Value(special);
    }
    const Value sum = finite_.total(arena);
    // A covariance may take away a term of another type than it added, so these can be negative.
    if (decimals_ != 0) return sum;
    if (doubles_ != 0) return sum.toDouble();
    // Only integers are left, so any fraction is the trace of a term that has gone.
    const Decimal nearest = sum.is(Type::Decimal) ? sum.asDecimal().nearestInteger() : Decimal();
    const auto whole = (sum.is(Type::Decimal) ? Value(nearest)
                        : sum.isInteger()     ? sum
                                              : Value(std::round(sum.asDouble())))
                           .toExactInt64();
    return whole ? Value::narrowest(*whole) : Value(sum.toDouble());
  }

  Value mean(Arena& arena) const { return count_ == 0 ? Value::null() : Widening(arena).divide(total(arena), count_); }

 private:
  Summation finite_;
  int64_t count_ = 0;
  int64_t doubles_ = 0;
  int64_t decimals_ = 0;
  int64_t nans_ = 0;
  int64_t infinitiesAbove_ = 0;
  int64_t infinitiesBelow_ = 0;
};

// A function whose inputs leave by the same arithmetic as they enter.
class Reversible : public SlidingFunction {
 protected:
  explicit Reversible(const WindowRequest& request) : SlidingFunction(request, request.argument) {}
  virtual void change(Value input, int weight, Arena& arena) = 0;

 private:
  void enter(size_t position, const Frame& frame) final { change(input(position), 1, frame.arena); }
  void leave(size_t position, const Frame& frame) final { change(input(position), -1, frame.arena); }
};

class Total final : public Reversible {
 public:
  Total(const WindowRequest& request, bool isMean) : Reversible(request), isMean_(isMean) {}

 private:
  void reset() override { sum_ = {}; }
  void change(Value input, int weight, Arena& arena) override {
    if (input.isNumber()) sum_.change(input, weight, arena);
  }
  Value result(const Frame& frame) override { return isMean_ ? sum_.mean(frame.arena) : sum_.total(frame.arena); }

  bool isMean_;
  MovingSum sum_;
};

// A sample has one degree of freedom fewer than a population.
class Deviation final : public Reversible {
 public:
  Deviation(const WindowRequest& request, int lostDegrees) : Reversible(request), lostDegrees_(lostDegrees) {}

 private:
  void reset() override {
    restart();
    notFinite_ = 0;
  }
  void restart() {
    sum_ = squares_ = {};
    count_ = 0;
  }

  void change(Value input, int weight, Arena& arena) override {
    if (!input.isNumber()) return;
    const double before = count_;
    count_ += weight;
    // As on mongod, such a number counts without being added, which skews the windows after it.
    notFinite_ += isFinite(input) ? 0 : weight;
    if (!isFinite(input)) return;
    if (count_ == 0) return restart();
    if (before == 0) return sum_.add(input);
    const double distance = before * input.toDouble() - sum_.total(arena).toDouble();
    sum_.add(input.toDouble() * weight);
    squares_.add(distance * distance * weight / (count_ * before));
  }

  Value result(const Frame& frame) override {
    if (notFinite_ > 0 || count_ <= lostDegrees_) return Value::null();
    const double squares = squares_.total(frame.arena).toDouble();
    if (count_ > 1 && !(squares < 0)) return std::sqrt(squares / (count_ - lostDegrees_));
    // Anything else would be an error of rounding.
    squares_ = {};
    return 0;
  }

  double lostDegrees_;
  double count_ = 0;
  int64_t notFinite_ = 0;
  Summation sum_;
  Summation squares_;
};

class Covariance final : public Reversible {
 public:
  Covariance(const WindowRequest& request, int lostDegrees) : Reversible(request), lostDegrees_(lostDegrees) {}

 private:
  void reset() override { xs_ = ys_ = products_ = {}; }

  void change(Value input, int weight, Arena& arena) override {
    if (!input.isArray() || input.asArray().count() != 2) return;
    const Value x = input.asArray().at(0);
    const Value y = input.asArray().at(1);
    if (!x.isNumber() || !y.isNumber()) return;
    const Widening math(arena);
    if (!isFinite(x) || !isFinite(y)) return products_.change(math.add(x, y), weight, arena);
    if (weight < 0 && xs_.count() == 1) return reset();
    // Welford's method: x is measured from the mean without this pair, and y from the mean with it.
    const auto distance = [&](Value number, const MovingSum& sum) {
      return math.subtract(number, sum.count() > 0 ? sum.mean(arena) : Value(0.0));
    };
    const Value before = weight > 0 ? distance(x, xs_) : distance(y, ys_);
    xs_.change(x, weight, arena);
    ys_.change(y, weight, arena);
    if (weight > 0 && xs_.count() == 1) return;
    products_.change(math.multiply(before, weight > 0 ? distance(y, ys_) : distance(x, xs_)), weight, arena);
  }

  Value result(const Frame& frame) override {
    const int64_t degrees = xs_.count() - lostDegrees_;
    if (degrees <= 0) return Value::null();
    if (xs_.count() == 1) return 0.0;
    return Widening(frame.arena).divide(products_.total(frame.arena), static_cast<double>(degrees));
  }

  int64_t lostDegrees_;
  MovingSum xs_;
  MovingSum ys_;
  MovingSum products_;
};

// Over a window that only grows, these give what they give in $group. Asking for a result does not disturb them.
class Running final : public SlidingFunction {
 public:
  explicit Running(const WindowRequest& request)
      : SlidingFunction(request, request.argument),
        accumulation_(parseAccumulation({"total", Document::of({{request.name, 0}}).view()}, request.context)) {}

 private:
  void reset() override {
    Arena unused;
    accumulator_ = accumulation_->start({partition().context(), unused, {}});
  }
  void enter(size_t position, const Frame& frame) override { accumulator_->add(input(position), frame); }
  Value result(const Frame& frame) override { return accumulator_->result(frame); }

  AccumulationPtr accumulation_;
  std::unique_ptr<Accumulator> accumulator_;
};

template <typename Moving, auto Option>
WindowFunctionPtr runningOr(const WindowRequest& request) {
  return WindowBounds(request).onlyGrows() ? makeWindowFunction<Running>(request)
                                           : makeWindowFunction<Moving, Option>(request);
}

class Count final : public SlidingFunction {
 public:
  explicit Count(const WindowRequest& request) : SlidingFunction(request, 1) {
    if (!request.objectArgument().empty()) fail(ErrorCode::FailedToParse, "$count takes an empty object");
  }

 private:
  Value result(const Frame& /*frame*/) override {
    return Value::narrowest(static_cast<int64_t>(window().end - window().begin));
  }
};

// The input as a function of the field that the rows are sorted by.
class Curve : public SlidingFunction {
 protected:
  explicit Curve(const WindowRequest& request) : SlidingFunction(request, inputOf(request)) {
    const Value unitName = request.argument.asDocument()["unit"];
    if (!unitName.isMissing()) {
      const TimeUnit& unit = parseTimeUnit(unitName);
      if (unit.months != 0) fail(ErrorCode{5490710}, "the unit of {} must be 'week' or smaller", request.name);
      unitMillis_ = unit.millis + unit.days * kMillisPerDay;
    }
    request.requireSortByOneField();
  }

  // Zero without a unit.
  int64_t unitMillis() const { return unitMillis_; }
  static Value asNumber(Value value) { return value.is(Type::Date) ? Value(value.asDate().millis) : value; }
  Value run(size_t from, size_t to, const Widening& math) const {
    return math.subtract(asNumber(partition().sortValue(to)), asNumber(partition().sortValue(from)));
  }

 private:
  static Value inputOf(const WindowRequest& request) {
    const DocView fields = request.objectArgument();
    if (!fields.has("input") || fields.count() != (fields.has("unit") ? 2U : 1U))
      fail(ErrorCode::FailedToParse, "{} takes an 'input', and perhaps a 'unit'", request.name);
    return fields["input"];
  }

  int64_t unitMillis_ = 0;
};

class Derivative final : public Curve {
 public:
  explicit Derivative(const WindowRequest& request) : Curve(request) {
    if (request.window.isMissing()) fail(ErrorCode::FailedToParse, "$derivative requires a 'window'");
  }

 private:
  bool readsOnlyEnds() const override { return true; }
  Value result(const Frame& frame) override {
    if (window().empty()) return Value::null();
    const size_t first = window().begin;
    const size_t last = window().end - 1;
    checkSortValue(partition().sortValue(first));
    checkSortValue(partition().sortValue(last));
    const Value from = input(first);
    const Value to = input(last);
    if (anyNullish(from, to)) fail(ErrorCode{5624903}, "the input of $derivative must not be null or missing");
    if (!asNumber(from).isNumber() || !asNumber(to).isNumber() || (from.is(Type::Date) && to.isNumber()))
      fail(ErrorCode::TypeMismatch, "$derivative cannot subtract {} from {}", describe(from), describe(to));
    const Widening math(frame.arena);
    const Value distance = run(first, last, math);
    if (!distance.isTruthy()) return Value::null();
    const Value slope = math.divide(math.subtract(asNumber(to), asNumber(from)), distance);
    return unitMillis() != 0 ? math.multiply(slope, unitMillis()) : slope;
  }

  void checkSortValue(Value value) const {
    if (unitMillis() != 0 ? value.is(Type::Date) : value.isNumber()) return;
    fail(ErrorCode{unitMillis() != 0      ? 5624900
                   : value.is(Type::Date) ? 5624901
                                          : 5624902},
         "$derivative sorts by dates if it has a unit, and else by numbers, not by {}", describe(value));
  }
};

// By the trapezoidal rule.
class Integral final : public Curve {
 public:
  explicit Integral(const WindowRequest& request) : Curve(request) {}

 private:
  void reset() override {
    area_ = {};
    points_ = nans_ = 0;
  }

  void enter(size_t position, const Frame& frame) override {
    const Value x = partition().sortValue(position);
    if (!asNumber(x).isNumber() || !input(position).isNumber())
      fail(ErrorCode{5423900}, "$integral needs numbers as its input, and numbers or dates to sort by");
    if (x.is(Type::Date) != (unitMillis() != 0))
      fail(ErrorCode{unitMillis() != 0 ? 5423901 : 5423902}, "$integral needs a unit for dates, and none for numbers");
    nans_ += isNan(position) ? 1 : 0;
    if (points_++ > 0) changeStrip(position - 1, 1, frame.arena);
  }

  void leave(size_t position, const Frame& frame) override {
    nans_ -= isNan(position) ? 1 : 0;
    if (--points_ > 0) changeStrip(position, -1, frame.arena);
  }

  bool isNan(size_t position) { return input(position).isNan() || partition().sortValue(position).isNan(); }

  void changeStrip(size_t left, int weight, Arena& arena) {
    if (isNan(left) || isNan(left + 1)) return;
    const Widening math(arena);
    const Value doubled = math.multiply(math.add(input(left), input(left + 1)), run(left, left + 1, math));
    area_.change(math.divide(doubled, 2.0), weight, arena);
  }

  Value result(const Frame& frame) override {
    if (points_ == 0) return Value::null();
    if (nans_ > 0) return std::nan("");
    const Value area = area_.total(frame.arena);
    return unitMillis() != 0 ? Widening(frame.arena).divide(area, unitMillis()) : area;
  }

  MovingSum area_;
  int64_t points_ = 0;
  int64_t nans_ = 0;
};

constexpr WindowOperator kOperators[] = {
    {"$avg", runningOr<Total, true>},
    {"$count", makeWindowFunction<Count>},
    {"$covariancePop", makeWindowFunction<Covariance, 0>},
    {"$covarianceSamp", makeWindowFunction<Covariance, 1>},
    {"$derivative", makeWindowFunction<Derivative>},
    {"$integral", makeWindowFunction<Integral>},
    {"$stdDevPop", runningOr<Deviation, 0>},
    {"$stdDevSamp", runningOr<Deviation, 1>},
    {"$sum", runningOr<Total, false>},
};

}  // namespace

const WindowFamily kNumericWindows = kOperators;

}  // namespace mayfly
