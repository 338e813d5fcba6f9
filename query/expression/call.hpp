// OperatorCall: one evaluation of an operator, as the function that implements it sees it.
//
// An argument is evaluated when the function asks for it, and again if it asks again. That allows short circuits and
// needs no list of values. Each argument ticks for its size, so only work that is more than linear must tick itself.
#pragma once

#include <array>
#include <span>

#include "core/error.hpp"
#include "query/expression/expression.hpp"

namespace mayfly {

// A failure that knows which operator raised it.
class OperatorError : public Error {
 public:
  OperatorError(ErrorCode code, std::string message, std::string_view operatorName)
      : Error(code, std::move(message)), operatorName_(operatorName) {}
  std::string_view operatorName() const { return operatorName_; }

 private:
  std::string_view operatorName_;
};

class OperatorCall {
 public:
  // `name` is a literal.
  OperatorCall(std::string_view name, std::span<const ExpressionPtr> arguments, const Frame& frame)
      : name_(name), arguments_(arguments), frame_(frame) {}

  std::string_view name() const { return name_; }
  const Frame& frame() const { return frame_; }
  // The same call, evaluated in another frame.
  OperatorCall in(const Frame& frame) const { return {name_, arguments_, frame}; }
  size_t size() const { return arguments_.size(); }
  // Named arguments have the positions of their parameters.
  bool has(size_t position) const { return position < size() && arguments_[position] != nullptr; }
  bool isConstant(size_t position) const { return has(position) && arguments_[position]->constant(); }

  // `absent` if the argument was not given.
  Value evaluate(size_t position, Value absent = {}) const {
    if (!has(position)) return absent;
    const Value value = arguments_[position]->evaluate(frame_);
    frame_.query.operation->tickBytes(value.bytes().size());
    return value;
  }
  // The first few, in order: `const auto [text, start] = call.evaluate<2>();`
  template <size_t Count>
  std::array<Value, Count> evaluate() const {
    std::array<Value, Count> values;
    for (size_t position = 0; position < Count; ++position) values[position] = evaluate(position);
    return values;
  }

  // Throws "$name `complaint`".
  [[noreturn]] void fail(ErrorCode code, std::string_view complaint) const;
  // Throws "$name requires `expected`, but got `value`".
  [[noreturn]] void reject(ErrorCode code, std::string_view expected, Value value) const;

  // Each returns the value, or throws `code` if it is something else. `role` is such as "its first argument".
  Value number(Value value, ErrorCode code, std::string_view role = "its argument") const;
  // Any number that equals an int32.
  int32_t int32(Value value, ErrorCode code, std::string_view role = "its argument") const;
  std::string_view string(Value value, ErrorCode code, std::string_view role = "its argument") const;
  ArrayView array(Value value, ErrorCode code, std::string_view role = "its argument") const;
  DocView object(Value value, ErrorCode code, std::string_view role = "its argument") const;

 private:
  [[noreturn]] void rejectAs(ErrorCode code, std::string_view kind, std::string_view role, Value value) const;

  std::string_view name_;
  std::span<const ExpressionPtr> arguments_;
  const Frame& frame_;
};

template <typename... Values>
bool anyNullish(Values... values) {
  return (values.isNullish() || ...);
}

// Nothing unless this is a number that equals an int32.
std::optional<int32_t> toExactInt32(Value value);

}  // namespace mayfly
