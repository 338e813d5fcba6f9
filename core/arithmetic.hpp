// Arithmetic across the four number types. The result has the wider type of the two operands (int, long, double,
// decimal), and an int that overflows becomes a long. A decimal result lives in the arena. Pure functions.
#pragma once

#include "core/arena.hpp"

namespace mayfly {

Type widerNumberType(Type a, Type b);

// Missing if a long overflows: updates refuse that, and expressions go on in doubles.
Value addNumbers(Value a, Value b, Arena& arena);
Value subtractNumbers(Value a, Value b, Arena& arena);
Value multiplyNumbers(Value a, Value b, Arena& arena);

}  // namespace mayfly
