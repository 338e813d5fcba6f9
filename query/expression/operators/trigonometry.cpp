#include <cmath>
#include <numbers>

#include "core/compare.hpp"
#include "query/expression/numbers.hpp"
#include "query/expression/operators/families.hpp"

namespace mayfly {
namespace {

enum class Domain : uint8_t { All, Finite, UpToOne, FromOne };

void checkDomain(const OperatorCall& call, Value x, Domain domain) {
  constexpr ErrorCode kOutside{50989};
  if (domain == Domain::Finite && x.isInfinite()) call.reject(kOutside, "a finite number", x);
  if (domain == Domain::FromOne && compareValues(x, 1) < 0) call.reject(kOutside, "a number of at least 1", x);
  if (domain == Domain::UpToOne && (compareValues(x, -1) < 0 || compareValues(x, 1) > 0)) {
    call.reject(kOutside, "a number from -1 to 1", x);
  }
}

template <double (*OfDouble)(double), DecimalFunction OfDecimal, Domain Allowed>
Value apply(const OperatorCall& call, Value x) {
  if (x.isNan()) return x;
  checkDomain(call, x, Allowed);
  return calculate(call, x, OfDouble, OfDecimal);
}

template <double (*OfDouble)(double), DecimalFunction OfDecimal, Domain Allowed = Domain::All>
constexpr Operator unary(std::string_view name) {
  return {name, exactly(1), ofOneNumber<apply<OfDouble, OfDecimal, Allowed>>};
}

Value angleOf(const OperatorCall& call) {
  const Value y = call.evaluate(0);
  if (y.isNullish()) return Value::null();
  call.number(y, ErrorCode{51044}, "its first argument");
  const Value x = call.evaluate(1);
  if (x.isNullish()) return Value::null();
  call.number(x, ErrorCode{51045}, "its second argument");
  if (anyDecimal(y, x)) return call.frame().arena.copy(arcTangent(y.toDecimal(), x.toDecimal()));
  return std::atan2(y.toDouble(), x.toDouble());
}

// 3.141592653589793238462643383279503
constexpr Decimal kPi{0xbabe5564e6f39f8f, 0x2ffe9ae4795796a7};

Value toRadians(const OperatorCall& call, Value degrees) {
  if (!degrees.is(Type::Decimal)) return degrees.toDouble() * (std::numbers::pi / 180);
  return call.frame().arena.copy(degrees.asDecimal() * (kPi / Decimal::fromInteger(180)));
}

Value toDegrees(const OperatorCall& call, Value radians) {
  if (!radians.is(Type::Decimal)) return radians.toDouble() * (180 / std::numbers::pi);
  return call.frame().arena.copy(radians.asDecimal() * (Decimal::fromInteger(180) / kPi));
}

constexpr Operator kOperators[] = {
    unary<std::acos, DecimalFunction::Acos, Domain::UpToOne>("$acos"),
    unary<std::acosh, DecimalFunction::Acosh, Domain::FromOne>("$acosh"),
    unary<std::asin, DecimalFunction::Asin, Domain::UpToOne>("$asin"),
    unary<std::asinh, DecimalFunction::Asinh>("$asinh"),
    unary<std::atan, DecimalFunction::Atan>("$atan"),
    {"$atan2", exactly(2), angleOf},
    unary<std::atanh, DecimalFunction::Atanh, Domain::UpToOne>("$atanh"),
    unary<std::cos, DecimalFunction::Cos, Domain::Finite>("$cos"),
    unary<std::cosh, DecimalFunction::Cosh>("$cosh"),
    {"$degreesToRadians", exactly(1), ofOneNumber<toRadians>},
    {"$radiansToDegrees", exactly(1), ofOneNumber<toDegrees>},
    unary<std::sin, DecimalFunction::Sin, Domain::Finite>("$sin"),
    unary<std::sinh, DecimalFunction::Sinh>("$sinh"),
    unary<std::tan, DecimalFunction::Tan, Domain::Finite>("$tan"),
    unary<std::tanh, DecimalFunction::Tanh>("$tanh"),
};

}  // namespace

const OperatorFamily kTrigonometryOperators{"Trigonometry", kOperators};

}  // namespace mayfly
