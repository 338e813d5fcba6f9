// OwnedValue: a value with its own copy of the bytes, for state that outlives a row. A plain value.
#pragma once

#include <string>

#include "core/value.hpp"

namespace mayfly {

class OwnedValue {
 public:
  OwnedValue() = default;
  explicit OwnedValue(Value value) { assign(value); }

  // Reuses the buffer.
  void assign(Value value) {
    value_ = value;
    bytes_ = value.bytes();
  }
  // Lasts until this changes or moves.
  Value get() const { return bytes_.empty() ? value_ : Value(value_.type(), bytes_, value_.binarySubtype()); }

 private:
  Value value_;
  std::string bytes_;
};

}  // namespace mayfly
