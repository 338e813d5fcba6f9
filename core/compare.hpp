// mongod's total order of values. Numbers are equal across int, long, double and decimal, and NaN is the lowest.
// A null collator compares strings by their bytes. Pure functions.
#pragma once

#include <cstddef>

#include "core/value.hpp"

namespace mayfly {

class Collator;

// Values of different ranks order by rank alone, and query operators compare only within one.
enum class Rank : uint8_t {
  MinKey,
  Undefined,  // and missing
  Null,
  Number,
  String,  // and symbol
  Object,
  Array,
  Binary,
  ObjectId,
  Bool,
  Date,
  Timestamp,
  Regex,
  DbPointer,
  Code,
  CodeWithScope,
  MaxKey,
};

Rank rankOf(Type type);
inline Rank rankOf(Value value) { return rankOf(value.type()); }

// Negative, zero or positive.
int compareValues(Value a, Value b, const Collator* collator = nullptr);
// Equal for values that compare equal.
size_t hashValue(Value value, const Collator* collator = nullptr);

struct ValueLess {
  const Collator* collator = nullptr;
  bool operator()(Value a, Value b) const { return compareValues(a, b, collator) < 0; }
};

struct ValueEqual {
  const Collator* collator = nullptr;
  bool operator()(Value a, Value b) const { return compareValues(a, b, collator) == 0; }
};

struct ValueHash {
  const Collator* collator = nullptr;
  size_t operator()(Value value) const { return hashValue(value, collator); }
};

// The two parts of a Type::CodeWithScope.
struct ScopedCode {
  explicit ScopedCode(Value value);
  std::string_view code;
  DocView scope;
};

}  // namespace mayfly
