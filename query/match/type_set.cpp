#include "query/match/type_set.hpp"

#include "core/error.hpp"
#include "core/text.hpp"

namespace mayfly {

TypeSet TypeSet::ofOperand(Value operand) {
  TypeSet types;
  const auto add = [&](Value type) {
    if (!type.isString() && !type.isNumber())
      fail(ErrorCode::TypeMismatch, "a type must be given as a number or a string");
    type.isString() ? types.addAlias(type.asString()) : types.addCode(type);
  };
  if (operand.isArray()) {
    for (const Value type : operand.asArray()) add(type);
  } else {
    add(operand);
  }
  return types;
}

void TypeSet::addAlias(std::string_view alias) {
  if (alias == "number") {
    for (const Type type : {Type::Int32, Type::Int64, Type::Double, Type::Decimal}) add(type);
    return;
  }
  const Type type = typeNamed(alias).value_or(Type::Missing);
  if (type == Type::Missing) fail(ErrorCode::BadValue, "Unknown type name alias: {}", alias);
  add(type);
}

void TypeSet::addCode(Value number) {
  constexpr int64_t kMinKeyCode = -1;
  const int64_t code = number.toExactInt64().value_or(0);
  const bool ordinary = code >= static_cast<int64_t>(Type::Double) && code <= static_cast<int64_t>(Type::Decimal);
  if (!ordinary && code != kMinKeyCode && code != static_cast<int64_t>(Type::MaxKey)) {
    fail(ErrorCode::BadValue, "Invalid numerical type code: {}", describe(number));
  }
  add(static_cast<Type>(static_cast<uint8_t>(code)));
}

}  // namespace mayfly
