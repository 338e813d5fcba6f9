#include "core/arithmetic.hpp"

namespace mayfly {
namespace {

template <typename Calculate>
Value calculate(Value a, Value b, Arena& arena, Calculate operation) {
  const Type type = widerNumberType(a.type(), b.type());
  if (type == Type::Decimal) return arena.copy(operation(a.toDecimal(), b.toDecimal()));
  if (type == Type::Double) return operation(a.toDouble(), b.toDouble());
  const __int128_t exact = operation(__int128_t{a.asInt64()}, __int128_t{b.asInt64()});
  const auto result = static_cast<int64_t>(exact);
  if (result != exact) return {};
  return type == Type::Int32 ? Value::narrowest(result) : Value(result);
}

}  // namespace

Type widerNumberType(Type a, Type b) {
  for (const Type wide : {Type::Decimal, Type::Double, Type::Int64}) {
    if (a == wide || b == wide) return wide;
  }
  return Type::Int32;
}

Value addNumbers(Value a, Value b, Arena& arena) {
  return calculate(a, b, arena, [](auto x, auto y) { return x + y; });
}

Value subtractNumbers(Value a, Value b, Arena& arena) {
  return calculate(a, b, arena, [](auto x, auto y) { return x - y; });
}

Value multiplyNumbers(Value a, Value b, Arena& arena) {
  return calculate(a, b, arena, [](auto x, auto y) { return x * y; });
}

}  // namespace mayfly
