// Facts about a value: its type, size and hash, and the parts of a timestamp.

#include "core/hashed_key.hpp"
#include "query/expression/operators/families.hpp"
#include "query/expression/parser.hpp"

namespace mayfly {
namespace {

Value binarySize(const OperatorCall& call) {
  const Value value = call.evaluate(0);
  if (value.isNullish()) return Value::null();
  if (!value.isString() && !value.is(Type::Binary)) call.reject(ErrorCode{51276}, "a string or binary data", value);
  return static_cast<int32_t>(value.bytes().size());
}

Value bsonSize(const OperatorCall& call) {
  const Value value = call.evaluate(0);
  return value.isNullish() ? Value::null() : static_cast<int32_t>(call.object(value, ErrorCode{31393}).size());
}

template <uint32_t Timestamp::* Part, ErrorCode WrongType>
Value timestampPart(const OperatorCall& call) {
  const Value value = call.evaluate(0);
  if (value.isNullish()) return Value::null();
  if (!value.is(Type::Timestamp)) call.reject(WrongType, "a timestamp", value);
  return int64_t{value.asTimestamp().*Part};
}

Value hash(const OperatorCall& call) {
  const Value value = call.evaluate(0);
  return hashedKey(nullIfMissing(value));
}

// An array is the value to hash, not a list of arguments.
ExpressionPtr parseHash(const Operator& row, Value spec, ExpressionParser& parser) {
  return parser.call(row, parser.parseEach({spec}));
}

constexpr Operator kOperators[] = {
    {"$binarySize", exactly(1), binarySize},
    {"$bsonSize", exactly(1), bsonSize},
    {"$isNumber", exactly(1), [](const OperatorCall& call) -> Value { return call.evaluate(0).isNumber(); }},
    {"$toHashedIndexKey", parseHash, hash},
    {"$tsIncrement", exactly(1), timestampPart<&Timestamp::increment, ErrorCode{5687302}>},
    {"$tsSecond", exactly(1), timestampPart<&Timestamp::seconds, ErrorCode{5687301}>},
    {"$type", exactly(1), [](const OperatorCall& call) -> Value { return typeName(call.evaluate(0).type()); }},
};

}  // namespace

const OperatorFamily kInspectionOperators{"Types, sizes and timestamps", kOperators};

}  // namespace mayfly
