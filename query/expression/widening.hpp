// Arithmetic as expressions do it: a long that overflows goes on as a double. A decimal result lives in the arena.
#pragma once

#include "core/arithmetic.hpp"

namespace mayfly {

class Widening {
 public:
  explicit Widening(Arena& arena) : arena_(arena) {}

  Value add(Value a, Value b) const { return apply(addNumbers, a, b); }
  Value subtract(Value a, Value b) const { return apply(subtractNumbers, a, b); }
  Value multiply(Value a, Value b) const { return apply(multiplyNumbers, a, b); }
  Value divide(Value a, Value b) const {
    if (a.is(Type::Decimal) || b.is(Type::Decimal)) return arena_.copy(a.toDecimal() / b.toDecimal());
    return a.toDouble() / b.toDouble();
  }

 private:
  Value apply(Value (*calculate)(Value, Value, Arena&), Value a, Value b) const {
    const Value exact = calculate(a, b, arena_);
    return exact.isMissing() ? calculate(a.toDouble(), b.toDouble(), arena_) : exact;
  }

  Arena& arena_;
};

}  // namespace mayfly
