#include "core/arguments.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "core/text.hpp"

namespace mayfly {
namespace {

constexpr std::string_view kNumberTypes = "[long, int, decimal, double]";

Value ofType(ArgumentName name, Value value, Type type) {
  if (!value.is(type)) failWrongType(name, value, typeName(type));
  return value;
}

Value number(ArgumentName name, Value value) {
  if (!value.isNumber()) failWrongType(name, value, kNumberTypes);
  return value;
}

// mongod truncates a double here, but rounds a decimal.
int64_t roundedAsArgument(Value number) {
  return number.is(Type::Decimal) ? Value(number.asDecimal().nearestInteger()).toInt64() : number.toInt64();
}

}  // namespace

std::string ArgumentName::text() const {
  return owner.empty() ? std::string(field) : fmt::format("{}.{}", owner, field);
}

void failWrongType(ArgumentName name, Value value, std::string_view expected) {
  fail(ErrorCode::TypeMismatch, "BSON field '{}' is the wrong type '{}', expected type '{}'", name.text(),
       typeName(value.type()), expected);
}

void failMissing(ArgumentName name) {
  fail(ErrorCode::IDLFailedToParse, "BSON field '{}' is missing but a required field", name.text());
}

void failUnknownChoice(ArgumentName name, std::string_view given) {
  fail(ErrorCode::BadValue, "Enumeration value '{}' for field '{}' is not a valid value.", given, name.text());
}

size_t readChoice(ArgumentName name, std::string_view given, std::initializer_list<std::string_view> choices) {
  const auto* found = std::ranges::find(choices, given);
  if (found == choices.end()) failUnknownChoice(name, given);
  return static_cast<size_t>(found - choices.begin());
}

void readArgument(ArgumentName name, Value value, bool& target) { target = ofType(name, value, Type::Bool).asBool(); }

void readArgument(ArgumentName name, Value value, Flag& target) {
  if (!value.isBoolOrNumber()) failWrongType(name, value, "[bool, long, int, decimal, double]");
  target.on = value.isTruthy();
}

void readArgument(ArgumentName name, Value value, int64_t& target) { target = roundedAsArgument(number(name, value)); }

void readArgument(ArgumentName name, Value value, ExactInteger& target) {
  const auto exact = number(name, value).toExactInt64();
  if (!exact) fail(ErrorCode::FailedToParse, "Expected an integer: {}: {}", name.text(), describe(value));
  target.value = *exact;
}

void readArgument(ArgumentName name, Value value, double& target) { target = number(name, value).toDouble(); }

void readArgument(ArgumentName name, Value value, std::string_view& target) {
  target = ofType(name, value, Type::String).asString();
}

void readArgument(ArgumentName name, Value value, DocView& target) {
  target = ofType(name, value, Type::Object).asDocument();
}

void readArgument(ArgumentName name, Value value, ArrayView& target) {
  target = ofType(name, value, Type::Array).asArray();
}

void readArgument(ArgumentName name, Value value, Timestamp& target) {
  target = ofType(name, value, Type::Timestamp).asTimestamp();
}

void readArgument(ArgumentName name, Value value, Uuid& target) {
  if (ofType(name, value, Type::Binary).binarySubtype() != kUuidSubtype) failWrongType(name, value, "UUID");
  const auto uuid = value.toUuid();
  if (!uuid) fail(ErrorCode::InvalidUUID, "BSON field '{}' must be a UUID of 16 bytes", name.text());
  target = *uuid;
}

Argument Argument::unsupported(std::string_view name) {
  return {name, [](ArgumentName path, Value, void*) { failUnsupported(fmt::format("the option '{}'", path.text())); }};
}

bool Argument::read(std::string_view owner, Value value) const {
  if (value.isNullish() && !takesNull_) return false;
  const ArgumentName path{owner, name_};
  read_(path, value, target_);
  if (!value.isNumber()) return true;
  const int64_t given = roundedAsArgument(value);
  if (given < lowest_)
    fail(ErrorCode::BadValue, "BSON field '{}' value must be >= {}, actual value '{}'", name_, lowest_, given);
  if (given > highest_)
    fail(ErrorCode::BadValue, "BSON field '{}' value must be <= {}, actual value '{}'", name_, highest_, given);
  return true;
}

void readArguments(std::string_view owner, DocView fields, std::initializer_list<Argument> arguments,
                   FieldFilter tolerated) {
  const auto bitOf = [&](const Argument& argument) { return uint64_t{1} << (&argument - arguments.begin()); };
  uint64_t mentioned = 0;
  uint64_t given = 0;
  for (const Field& field : fields) {
    const auto* argument =
        std::find_if(arguments.begin(), arguments.end(), [&](const Argument& a) { return a.name() == field.name; });
    const ArgumentName name{owner, field.name};
    if (argument == arguments.end()) {
      if (tolerated != nullptr && (field.name == owner || tolerated(field.name))) continue;
      fail(ErrorCode::IDLUnknownField, "BSON field '{}' is an unknown field.", name.text());
    }
    const bool isGiven = argument->read(owner, field.value);
    // Also after a null, since access rules go by a field's first mention.
    if (isGiven && (mentioned & bitOf(*argument)) != 0)
      fail(ErrorCode::IDLDuplicateField, "BSON field '{}' is a duplicate field", name.text());
    mentioned |= bitOf(*argument);
    if (isGiven) given |= bitOf(*argument);
  }
  for (const Argument& argument : arguments) {
    if (argument.isRequired() && (given & bitOf(argument)) == 0) failMissing({owner, argument.name()});
  }
}

}  // namespace mayfly
