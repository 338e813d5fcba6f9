#include "query/expression/call.hpp"

#include "core/text.hpp"

namespace mayfly {

void OperatorCall::fail(ErrorCode code, std::string_view complaint) const {
  throw OperatorError(code, fmt::format("{} {}", name_, complaint), name_);
}

void OperatorCall::reject(ErrorCode code, std::string_view expected, Value value) const {
  const std::string shown = value.isNullish() ? "" : " " + describe(value);
  fail(code, fmt::format("requires {}, but got {}{}", expected, typeName(value.type()), shown));
}

void OperatorCall::rejectAs(ErrorCode code, std::string_view kind, std::string_view role, Value value) const {
  reject(code, fmt::format("{} as {}", kind, role), value);
}

Value OperatorCall::number(Value value, ErrorCode code, std::string_view role) const {
  if (!value.isNumber()) rejectAs(code, "a number", role, value);
  return value;
}

int32_t OperatorCall::int32(Value value, ErrorCode code, std::string_view role) const {
  const auto exact = toExactInt32(value);
  if (!exact) rejectAs(code, "a 32-bit integer", role, value);
  return *exact;
}

std::string_view OperatorCall::string(Value value, ErrorCode code, std::string_view role) const {
  if (!value.isString()) rejectAs(code, "a string", role, value);
  return value.asString();
}

ArrayView OperatorCall::array(Value value, ErrorCode code, std::string_view role) const {
  if (!value.isArray()) rejectAs(code, "an array", role, value);
  return value.asArray();
}

DocView OperatorCall::object(Value value, ErrorCode code, std::string_view role) const {
  if (!value.isObject()) rejectAs(code, "an object", role, value);
  return value.asDocument();
}

std::optional<int32_t> toExactInt32(Value value) {
  const auto exact = value.toExactInt64();
  if (!exact || *exact != static_cast<int32_t>(*exact)) return std::nullopt;
  return static_cast<int32_t>(*exact);
}

}  // namespace mayfly
