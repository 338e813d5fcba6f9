// Summation: a running total of numbers of any type. Integers and doubles add with twice a double's precision, and
// round as on mongod. Decimals add apart from those. A plain value.
#pragma once

#include "core/arena.hpp"

namespace mayfly {

class Summation {
 public:
  void add(Value number);
  // Has the widest type among the terms, or a wider one if it does not fit.
  Value total(Arena& arena) const;
  // A double, or a decimal if a term was.
  Value mean(int64_t count, Arena& arena) const;

 private:
  // An unevaluated sum of two doubles.
  struct DoubleDouble {
    void add(double term);
    double rounded = 0;
    double error = 0;
    // The plain sum, which is the answer once infinities or NaN have spoilt the other two.
    double naive = 0;
  };

  double toDouble() const;
  Decimal toDecimal() const;

  // The total for as long as all terms are integers.
  __int128_t integers_ = 0;
  DoubleDouble binary_;
  Decimal decimals_;
  Type widest_ = Type::Int32;
};

}  // namespace mayfly
