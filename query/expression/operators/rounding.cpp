#include <cmath>

#include "query/expression/numbers.hpp"
#include "query/expression/operators/families.hpp"

namespace mayfly {
namespace {

constexpr int kFewestPlaces = -20;
constexpr int kMostPlaces = 100;

template <Rounding Direction>
Value toWhole(const OperatorCall& call, Value number) {
  if (number.isInteger()) return number;
  if (number.is(Type::Decimal)) return call.frame().arena.copy(quantize(number.asDecimal(), 0, Direction));
  return Direction == Rounding::Up ? std::ceil(number.asDouble()) : std::floor(number.asDouble());
}

int parsePlaces(const OperatorCall& call, Value places) {
  const int64_t whole = coerceToInt64(call, places);
  if (!toExactInt32(places)) call.reject(ErrorCode{51082}, "a whole number of places", places);
  if (whole < kFewestPlaces || whole > kMostPlaces) call.reject(ErrorCode{51083}, "from -20 to 100 places", places);
  return static_cast<int>(whole);
}

Value roundInteger(const OperatorCall& call, Value number, int places, Rounding rounding) {
  if (places >= 0) return number;
  const auto rounded = quantize(number.toDecimal(), places, rounding).toInteger();
  if (!rounded) call.reject(ErrorCode{51080}, "a result that fits a long", number);
  return number.is(Type::Int32) ? Value::narrowest(*rounded) : Value(*rounded);
}

template <Rounding Mode>
Value toPlaces(const OperatorCall& call) {
  const Value number = call.evaluate(0);
  if (number.isNullish()) return Value::null();
  call.number(number, ErrorCode{51081}, "its first argument");
  const Value given = call.evaluate(1, 0);
  if (given.isNullish()) return Value::null();
  const int places = parsePlaces(call, given);
  if (number.isInteger()) return roundInteger(call, number, places, Mode);

  // A double is rounded by its exact decimal digits, so 2.675 is below the half.
  const bool isDouble = number.is(Type::Double);
  const Decimal rounded =
      quantize(isDouble ? Decimal::fromDoubleExactly(number.asDouble()) : number.asDecimal(), places, Mode);
  if (rounded.isNan()) return number;
  return isDouble ? Value(rounded.toDouble()) : call.frame().arena.copy(rounded);
}

constexpr Operator kOperators[] = {
    {"$ceil", exactly(1), ofOneNumber<toWhole<Rounding::Up>>},
    {"$floor", exactly(1), ofOneNumber<toWhole<Rounding::Down>>},
    {"$round", between(1, 2), toPlaces<Rounding::HalfEven>},
    {"$trunc", between(1, 2), toPlaces<Rounding::TowardZero>},
};

}  // namespace

const OperatorFamily kRoundingOperators{"Rounding", kOperators};

}  // namespace mayfly
