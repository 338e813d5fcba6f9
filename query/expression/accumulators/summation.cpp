#include "query/expression/accumulators/summation.hpp"

#include <cmath>

#include "core/arithmetic.hpp"

namespace mayfly {

// Knuth's two-sum, after folding the previous error into the term.
void Summation::DoubleDouble::add(double term) {
  naive += term;
  const double adjusted = term + error;
  error -= adjusted - term;
  const double sum = rounded + adjusted;
  const double fromRounded = sum - adjusted;
  error += (rounded - fromRounded) + (adjusted - (sum - fromRounded));
  rounded = sum;
}

void Summation::add(Value number) {
  if (number.type() != widest_) widest_ = widerNumberType(widest_, number.type());
  if (number.isInteger()) {
    integers_ += number.asInt64();
  } else if (number.is(Type::Double)) {
    doubles_.add(number.asDouble());
  } else {
    decimals_ = decimals_ + number.asDecimal();
  }
}

Summation::DoubleDouble Summation::binaryTotal() const {
  DoubleDouble total = doubles_;
  if (integers_ != 0) {
    const auto nearest = static_cast<double>(integers_);
    total.add(nearest);
    total.add(static_cast<double>(integers_ - static_cast<__int128_t>(nearest)));
  }
  return total;
}

double Summation::toDouble() const {
  const DoubleDouble total = binaryTotal();
  return std::isnan(total.rounded) ? total.naive : total.rounded;
}

Decimal Summation::toDecimal() const {
  const DoubleDouble total = binaryTotal();
  if (!std::isfinite(total.rounded)) return decimals_ + Decimal::fromDoubleExactly(total.naive);
  return decimals_ + (Decimal::fromDoubleExactly(total.rounded) + Decimal::fromDoubleExactly(total.error));
}

Value Summation::total(Arena& arena) const {
  if (widest_ == Type::Decimal) return arena.copy(toDecimal());
  const auto exact = static_cast<int64_t>(integers_);
  if (widest_ == Type::Double || exact != integers_) return toDouble();
  return widest_ == Type::Int32 ? Value::narrowest(exact) : Value(exact);
}

Value Summation::mean(int64_t count, Arena& arena) const {
  if (widest_ == Type::Decimal) return arena.copy(toDecimal() / Decimal::fromInteger(count));
  return toDouble() / static_cast<double>(count);
}

}  // namespace mayfly
