// A set of BSON types, as `$type` and a schema's `bsonType` name them. A plain value, usable on any thread.
#pragma once

#include <cstdint>
#include <string_view>

#include "core/value.hpp"

namespace mayfly {

class TypeSet {
 public:
  // One type or an array of them, by name or by code, as `$type` takes them.
  static TypeSet ofOperand(Value operand);

  // A type's name, or "number". Throws BadValue for anything else.
  void addAlias(std::string_view alias);
  // Throws BadValue for a number that is no type's code.
  void addCode(Value number);
  void add(Type type) { bits_ |= bitOf(type); }

  bool contains(Type type) const { return (bits_ & bitOf(type)) != 0; }
  bool empty() const { return bits_ == 0; }

 private:
  // MaxKey lands on bit 27 and MinKey on bit 55, clear of the other types.
  static uint64_t bitOf(Type type) { return uint64_t{1} << static_cast<unsigned>(type) % 100; }

  uint64_t bits_ = 0;
};

}  // namespace mayfly
