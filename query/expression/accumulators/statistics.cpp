// The accumulators whose state has a fixed size: sums, means, deviations, extremes and ends.

#include <cmath>

#include "core/compare.hpp"
#include "core/text.hpp"
#include "query/expression/accumulators/families.hpp"
#include "query/expression/accumulators/summation.hpp"
#include "query/expression/operators/families.hpp"
#include "query/expression/owned_value.hpp"
#include "query/expression/parser.hpp"

namespace mayfly {
namespace {

class Sum final : public Accumulator {
 public:
  void add(Value input, const Frame& /*frame*/) override {
    if (input.isNumber()) sum_.add(input);
  }
  Value result(const Frame& frame) override { return sum_.total(frame.arena); }

 private:
  Summation sum_;
};

// One of mongod's engines divides the exact total of integers, and the other a rounded one.
template <bool DividesExactTotal>
class Average final : public Accumulator {
 public:
  void add(Value input, const Frame& /*frame*/) override {
    if (!input.isNumber()) return;
    sum_.add(input);
    ++count_;
  }
  Value result(const Frame& frame) override {
    if (count_ == 0) return Value::null();
    const Value total = DividesExactTotal ? sum_.total(frame.arena) : Value();
    return total.isInteger() ? total.toDouble() / static_cast<double>(count_) : sum_.mean(count_, frame.arena);
  }

 private:
  Summation sum_;
  int64_t count_ = 0;
};

// Welford's method. A sample has one degree of freedom fewer than a population.
template <int LostDegrees>
class Deviation final : public Accumulator {
 public:
  void add(Value input, const Frame& /*frame*/) override {
    if (!input.isNumber()) return;
    const double value = input.toDouble();
    const double delta = value - mean_;
    mean_ += delta / ++count_;
    squares_ += delta * (value - mean_);
  }
  Value result(const Frame& /*frame*/) override {
    return count_ <= LostDegrees ? Value::null() : Value(std::sqrt(squares_ / (count_ - LostDegrees)));
  }

 private:
  double count_ = 0;
  double mean_ = 0;
  double squares_ = 0;
};

// Keeps one of its inputs.
class Choice : public Accumulator {
 public:
  Value result(const Frame& /*frame*/) override { return chosen_.get(); }

 protected:
  Value chosen() const { return chosen_.get(); }
  void choose(Value value) {
    chosen_.assign(nullIfMissing(value));
    setHeldBytes(value.bytes().size());
  }

 private:
  OwnedValue chosen_;
};

// `Sign` is 1 for the highest and -1 for the lowest.
template <int Sign>
class Extreme final : public Choice {
 public:
  Extreme() { choose(Value::null()); }
  void add(Value input, const Frame& frame) override {
    if (input.isNullish()) return;
    if (chosen().isNullish() || compareValues(input, chosen(), frame.collator()) * Sign > 0) choose(input);
  }
};

template <bool StopsInput>
class First final : public Choice {
 public:
  void add(Value input, const Frame& /*frame*/) override {
    if (chosen().isMissing()) choose(input);
    if (StopsInput) stopInput();
  }
};

class Last final : public Choice {
 public:
  void add(Value input, const Frame& /*frame*/) override { choose(input); }
};

AccumulationPtr parseAverage(std::string_view name, Value spec, QueryContext& context) {
  return (context.fitsSlotEngine ? parsePlain<Average<true>> : parsePlain<Average<false>>)(name, spec, context);
}

AccumulationPtr parseFirst(std::string_view name, Value spec, QueryContext& context) {
  return (context.fitsSlotEngine ? parsePlain<First<false>> : parsePlain<First<true>>)(name, spec, context);
}

AccumulationPtr parseCount(std::string_view /*name*/, Value spec, QueryContext& /*context*/) {
  if (!spec.isObject() || !spec.asDocument().empty()) {
    fail(ErrorCode::TypeMismatch, "$count takes an empty object, not {}", describe(spec));
  }
  return std::make_unique<PlainAccumulation<Sum>>(makeConstant(1));
}

constexpr AccumulatorOperator kAccumulators[] = {
    {"$avg", parseAverage},
    {"$count", parseCount},
    {"$first", parseFirst},
    {"$last", parsePlain<Last>},
    {"$max", parsePlain<Extreme<1>>},
    {"$min", parsePlain<Extreme<-1>>},
    {"$stdDevPop", parsePlain<Deviation<0>>},
    {"$stdDevSamp", parsePlain<Deviation<1>>},
    {"$sum", parsePlain<Sum>},
};

constexpr Operator kOperators[] = {
    {"$avg", kAnyNumber, accumulateOperands<Average<false>>},
    {"$max", kAnyNumber, accumulateOperands<Extreme<1>>, Regrouping::Commutative},
    {"$min", kAnyNumber, accumulateOperands<Extreme<-1>>, Regrouping::Commutative},
    {"$stdDevPop", kAnyNumber, accumulateOperands<Deviation<0>>},
    {"$stdDevSamp", kAnyNumber, accumulateOperands<Deviation<1>>},
    {"$sum", kAnyNumber, accumulateOperands<Sum>, Regrouping::Commutative},
};

}  // namespace

const AccumulatorFamily kStatisticAccumulators = kAccumulators;
const OperatorFamily kStatisticOperators{"Statistics", kOperators};

}  // namespace mayfly
