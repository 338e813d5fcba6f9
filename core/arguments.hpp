// The declarative reader of typed fields, for commands, stages and operators alike:
//
//   readArguments("find", command, {{"filter", filter}, Argument("limit", limit).atLeast(0), required("key", key)});
//
// The target's type says what the field may hold. As on mongod, null counts as absent, a wrong type is error 14,
// a repeated field 40413, a missing one 40414 and an unknown one 40415. Targets view the document's bytes.
#pragma once

#include <initializer_list>
#include <limits>
#include <optional>
#include <string>
#include <string_view>

#include "core/value.hpp"

namespace mayfly {

// A boolean that may also be given as a number.
struct Flag {
  bool on = false;
  operator bool() const { return on; }
};

// An integer that refuses a fraction (error 9), where a plain int64_t rounds it.
struct ExactInteger {
  int64_t value = 0;
};

// Names a field in messages: "find" and "limit" give 'find.limit'.
struct ArgumentName {
  std::string_view owner;
  std::string_view field;
  std::string text() const;
};

[[noreturn]] void failWrongType(ArgumentName name, Value value, std::string_view expected);
[[noreturn]] void failMissing(ArgumentName name);
[[noreturn]] void failUnknownChoice(ArgumentName name, std::string_view given);
// The place of `given` among the choices. Throws if it is none of them.
size_t readChoice(ArgumentName name, std::string_view given, std::initializer_list<std::string_view> choices);

void readArgument(ArgumentName name, Value value, bool& target);
void readArgument(ArgumentName name, Value value, Flag& target);
void readArgument(ArgumentName name, Value value, int64_t& target);
void readArgument(ArgumentName name, Value value, ExactInteger& target);
void readArgument(ArgumentName name, Value value, double& target);
void readArgument(ArgumentName name, Value value, std::string_view& target);
void readArgument(ArgumentName name, Value value, DocView& target);
void readArgument(ArgumentName name, Value value, ArrayView& target);
void readArgument(ArgumentName name, Value value, Timestamp& target);
void readArgument(ArgumentName name, Value value, Uuid& target);
// Takes any type, null included.
inline void readArgument(ArgumentName /*name*/, Value value, Value& target) { target = value; }
template <typename T>
void readArgument(ArgumentName name, Value value, std::optional<T>& target) {
  readArgument(name, value, target.emplace());
}

class Argument {
 public:
  template <typename T>
  Argument(std::string_view name, T& target)
      : name_(name), target_(&target), read_(&readAs<T>), takesNull_(std::is_same_v<T, Value>) {}

  Argument required() && { return with(&Argument::required_, true); }
  // Null is a wrong type here.
  Argument notNull() && { return with(&Argument::takesNull_, true); }
  // For numbers; outside the range is error 2.
  Argument atLeast(int64_t lowest) && { return with(&Argument::lowest_, lowest); }
  Argument atMost(int64_t highest) && { return with(&Argument::highest_, highest); }

  // A field that has no meaning in memory: its type is checked and its value dropped.
  template <typename T = Value>
  static Argument ignored(std::string_view name) {
    return {name, [](ArgumentName path, Value value, void*) {
              T dropped{};
              readArgument(path, value, dropped);
            }};
  }
  // A field that mongod has and Mayfly refuses by name.
  static Argument unsupported(std::string_view name);

  std::string_view name() const { return name_; }
  bool isRequired() const { return required_; }
  // False if the value counts as absent.
  bool read(std::string_view owner, Value value) const;

 private:
  using Reader = void (*)(ArgumentName, Value, void*);

  Argument(std::string_view name, Reader reader) : name_(name), read_(reader) {}
  template <typename T>
  static void readAs(ArgumentName name, Value value, void* target) {
    readArgument(name, value, *static_cast<T*>(target));
  }
  template <typename T>
  Argument with(T Argument::* member, T value) {
    this->*member = value;
    return *this;
  }

  std::string_view name_;
  void* target_ = nullptr;
  Reader read_;
  int64_t lowest_ = std::numeric_limits<int64_t>::min();
  int64_t highest_ = std::numeric_limits<int64_t>::max();
  bool takesNull_ = false;
  bool required_ = false;
};

template <typename T>
Argument required(std::string_view name, T& target) {
  return Argument(name, target).required();
}

// Says which unlisted fields are somebody else's business. It implies a command, whose own name is passed over too.
using FieldFilter = bool (*)(std::string_view name);
inline bool anyField(std::string_view /*name*/) { return true; }

// At most 64 arguments.
void readArguments(std::string_view owner, DocView fields, std::initializer_list<Argument> arguments,
                   FieldFilter tolerated = nullptr);

}  // namespace mayfly
