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
  if (number.is(Type::Int32)) {
    integers_ += number.asInt64();
    binary_.add(number.toDouble());
  } else if (number.is(Type::Int64)) {
    integers_ += number.asInt64();
    // Each half fits into a double.
    const int64_t low = number.asInt64() % (int64_t{1} << 32);
    binary_.add(static_cast<double>(low));
    binary_.add(static_cast<double>(number.asInt64() - low));
  } else if (number.is(Type::Double)) {
    binary_.add(number.asDouble());
  } else {
    decimals_ = decimals_ + number.asDecimal();
  }
}

double Summation::toDouble() const { return std::isnan(binary_.rounded) ? binary_.naive : binary_.rounded; }

Decimal Summation::toDecimal() const {
  if (!std::isfinite(binary_.rounded)) return decimals_ + Decimal::fromDoubleExactly(binary_.naive);
  return decimals_ + (Decimal::fromDoubleExactly(binary_.rounded) + Decimal::fromDoubleExactly(binary_.error));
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
