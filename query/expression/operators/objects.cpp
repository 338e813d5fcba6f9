// Reading and changing fields by name, and converting between objects and arrays.

#include "core/text.hpp"
#include "query/expression/merged_fields.hpp"
#include "query/expression/names.hpp"
#include "query/expression/operators/families.hpp"
#include "query/expression/parser.hpp"

namespace mayfly {
namespace {

Value getField(const OperatorCall& call) {
  const auto [field, input] = call.evaluate<2>();
  const std::string_view name = call.string(field, ErrorCode{3041704}, "'field'");
  if (input.isObject()) return input.asDocument()[name];
  return input.isNullish() && !input.isMissing() ? Value::null() : Value();
}

ExpressionPtr parseGetField(const Operator& row, Value spec, ExpressionParser& parser) {
  static constexpr NamedArguments kSyntax{
      {}, ErrorCode{3041701}, {{"field", ErrorCode{3041702}}, {"input", ErrorCode{3041703}}}};
  const bool isShorthand = !spec.isObject() || isOperatorObject(spec);
  return makeCall(row,
                  isShorthand ? parser.parseEach({spec, "$$CURRENT"}) : parser.parseNamed(row.name, kSyntax, spec));
}

// Without a value it removes the field.
Value setField(const OperatorCall& call) {
  const Value input = call.evaluate(2);
  if (input.isNullish()) return Value::null();
  const DocView fields = call.object(input, ErrorCode{4161105}, "'input'");
  const std::string_view name = call.evaluate(0).asString();
  Value value = call.evaluate(1);
  return makeObject(call.frame(), [&](Builder& out) {
    for (const Field& old : fields) out.add(old.name, old.name == name ? std::exchange(value, {}) : old.value);
    out.add(name, value);
  });
}

constexpr NamedArguments kSetField{
    ErrorCode{4161100},
    ErrorCode{4161101},
    {{"field", ErrorCode{4161102}}, {"value", ErrorCode{4161103}}, {"input", ErrorCode{4161109}}}};
constexpr NamedArguments kUnsetField{
    ErrorCode{4161100}, ErrorCode{4161101}, {{"field", ErrorCode{4161102}}, {}, {"input", ErrorCode{4161109}}}};

template <const NamedArguments& Syntax>
ExpressionPtr parseSetField(const Operator& row, Value spec, ExpressionParser& parser) {
  Expressions arguments = parser.parseNamed(row.name, Syntax, spec);
  const Value written = spec.asDocument()["field"];
  if (isReference(written))
    fail(ErrorCode{4161108}, "{} takes a name as 'field', not a path; use $literal for {}", row.name,
         describe(written));
  const std::string_view inner = written.isObject() ? written.asDocument().first().name : "";
  if (written.isContainer() && !written.asDocument().empty() && inner != "$literal" && inner != "$const") {
    fail(ErrorCode{4161106}, "{} requires a literal as 'field', not {}", row.name, describe(written));
  }
  const Value field = arguments.front()->constant().value_or(written);
  if (!field.isString()) fail(ErrorCode{4161107}, "{} requires a string as 'field', not {}", row.name, describe(field));
  if (hasNul(field.asString())) fail(ErrorCode{9534700}, "{} cannot take a 'field' with a null byte", row.name);
  return makeCall(row, std::move(arguments));
}

Value objectToArray(const OperatorCall& call) {
  const Value input = call.evaluate(0);
  if (input.isNullish()) return Value::null();
  return makeArray(call.frame(), [&](Builder& out) {
    for (const Field& field : call.object(input, ErrorCode{40390}))
      out.pushObject({{"k", field.name}, {"v", field.value}});
  });
}

Field fieldOfPair(const OperatorCall& call, Value entry) {
  const ArrayView pair = call.array(entry, ErrorCode{40396}, "every entry after an array");
  if (pair.count() != 2) call.reject(ErrorCode{40397}, "pairs of a key and a value", entry);
  const std::string_view name = call.string(pair.at(0), ErrorCode{40395}, "a key");
  if (hasNul(name)) call.fail(ErrorCode{4940400}, "cannot take a key with a null byte");
  return {name, pair.at(1)};
}

Field fieldOfObject(const OperatorCall& call, Value entry) {
  const DocView pair = call.object(entry, ErrorCode{40391}, "every entry after an object");
  if (pair.count() != 2) call.reject(ErrorCode{40392}, "objects of two fields", entry);
  if (!pair.has("k") || !pair.has("v")) call.reject(ErrorCode{40393}, "objects with the fields 'k' and 'v'", entry);
  const std::string_view name = call.string(pair["k"], ErrorCode{40394}, "'k'");
  if (hasNul(name)) call.fail(ErrorCode{4940401}, "cannot take a key with a null byte");
  return {name, pair["v"]};
}

Value arrayToObject(const OperatorCall& call) {
  const Value input = call.evaluate(0);
  if (input.isNullish()) return Value::null();
  const ArrayView entries = call.array(input, ErrorCode{40386});
  const Value first = entries.at(0);
  if (!entries.empty() && !first.isContainer())
    call.reject(ErrorCode{40398}, "entries that are arrays or objects", first);
  MergedFields fields;
  for (const Value entry : entries) fields.set(first.isArray() ? fieldOfPair(call, entry) : fieldOfObject(call, entry));
  return fields.toObject(call.frame());
}

constexpr Operator kOperators[] = {
    {"$arrayToObject", exactly(1), arrayToObject},         {"$getField", parseGetField, getField},
    {"$objectToArray", exactly(1), objectToArray},         {"$setField", parseSetField<kSetField>, setField},
    {"$unsetField", parseSetField<kUnsetField>, setField},
};

}  // namespace

const OperatorFamily kObjectOperators{"Objects", kOperators};

}  // namespace mayfly
