// Value, DocView and ArrayView: views of BSON that has been validated.
//
// None of them owns anything. Numbers, dates and booleans are held inline; every other Value points at bytes in a
// document, a request or an Arena, which must outlive it. They are cheap to copy and usable on any thread.
#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>

#include "core/bytes.hpp"
#include "core/decimal.hpp"
#include "core/scalars.hpp"

namespace mayfly {

// BSON's type bytes. Missing stands for an absent field, and is never stored.
enum class Type : uint8_t {
  Missing = 0,
  Double = 1,
  String = 2,
  Object = 3,
  Array = 4,
  Binary = 5,
  Undefined = 6,
  ObjectId = 7,
  Bool = 8,
  Date = 9,
  Null = 10,
  Regex = 11,
  DbPointer = 12,
  Code = 13,
  Symbol = 14,
  CodeWithScope = 15,
  Int32 = 16,
  Timestamp = 17,
  Int64 = 18,
  Decimal = 19,
  MaxKey = 127,
  MinKey = 255,
};

// The alias that `$type` uses, such as "objectId".
std::string_view typeName(Type type);
std::optional<Type> typeNamed(std::string_view name);

inline constexpr uint8_t kUuidSubtype = 4;

class DocView;
class ArrayView;

class Value {
 public:
  constexpr Value() = default;
  constexpr Value(bool value) : type_(Type::Bool), integer_(value ? 1 : 0) {}
  constexpr Value(int32_t value) : type_(Type::Int32), integer_(value) {}
  constexpr Value(int64_t value) : type_(Type::Int64), integer_(value) {}
  constexpr Value(double value) : type_(Type::Double), real_(value) {}
  constexpr Value(Date value) : type_(Type::Date), integer_(value.millis) {}
  constexpr Value(Timestamp value) : type_(Type::Timestamp), integer_(static_cast<int64_t>(value.bits())) {}
  constexpr Value(std::string_view text) : Value(Type::String, text) {}
  constexpr Value(const char* text) : Value(Type::String, text) {}
  Value(const std::string& text) : Value(Type::String, text) {}
  Value(const ObjectId& id) : Value(Type::ObjectId, {id.bytes.data(), id.bytes.size()}) {}
  Value(const Uuid& id) : Value(Type::Binary, id.view(), kUuidSubtype) {}
  // Points at `value`: Arena::copy makes it last.
  explicit Value(const Decimal& value) : Value(Type::Decimal, {reinterpret_cast<const char*>(&value), sizeof value}) {}
  Value(DocView document);
  Value(ArrayView array);
  // Other pointers would silently become booleans.
  Value(const void*) = delete;
  // A value that is not held inline, from what bytes() returns for its type.
  constexpr Value(Type type, std::string_view bytes, uint8_t subtype = 0)
      : type_(type), subtype_(subtype), size_(static_cast<uint32_t>(bytes.size())), bytes_(bytes.data()) {}

  static constexpr Value null() { return {Type::Null, {}}; }
  static constexpr Value undefined() { return {Type::Undefined, {}}; }
  static constexpr Value minKey() { return {Type::MinKey, {}}; }
  static constexpr Value maxKey() { return {Type::MaxKey, {}}; }
  // An int32 if it fits, else an int64.
  static constexpr Value narrowest(int64_t value) {
    return value == static_cast<int32_t>(value) ? Value(static_cast<int32_t>(value)) : Value(value);
  }

  // Reads the value of a field whose bytes start at `at`, and moves `at` past them.
  static Value read(Type type, const char*& at);

  Type type() const { return type_; }
  bool is(Type type) const { return type_ == type; }
  bool isMissing() const { return is(Type::Missing); }
  // As a switch may be written.
  bool isBoolOrNumber() const { return is(Type::Bool) || isNumber(); }
  bool isNullish() const { return is(Type::Missing) || is(Type::Null) || is(Type::Undefined); }
  bool isInteger() const { return is(Type::Int32) || is(Type::Int64); }
  bool isNumber() const { return isInteger() || is(Type::Double) || is(Type::Decimal); }
  bool isString() const { return is(Type::String); }
  bool isObject() const { return is(Type::Object); }
  bool isArray() const { return is(Type::Array); }
  bool isContainer() const { return isObject() || isArray(); }
  bool isInfinite() const {
    return is(Type::Double) ? std::isinf(real_) : is(Type::Decimal) && asDecimal().isInfinite();
  }
  bool isNan() const { return is(Type::Double) ? real_ != real_ : is(Type::Decimal) && asDecimal().isNan(); }
  // False for missing, null, undefined, false and zero.
  bool isTruthy() const;

  // The as... accessors require the matching type.
  bool asBool() const { return integer_ != 0; }
  int32_t asInt32() const { return static_cast<int32_t>(integer_); }
  int64_t asInt64() const { return integer_; }  // of an int32 too
  double asDouble() const { return real_; }
  Decimal asDecimal() const { return {load<uint64_t>(bytes_), load<uint64_t>(bytes_ + 8)}; }
  Date asDate() const { return {integer_}; }
  Timestamp asTimestamp() const { return Timestamp::fromBits(static_cast<uint64_t>(integer_)); }
  std::string_view asString() const { return bytes(); }  // of a symbol or code too; not NUL-terminated
  DocView asDocument() const;                            // of an array too, with its positions as names
  ArrayView asArray() const;
  std::string_view regexPattern() const { return bytes_; }
  std::string_view regexFlags() const { return bytes_ + std::strlen(bytes_) + 1; }
  uint8_t binarySubtype() const { return subtype_; }
  std::optional<Uuid> toUuid() const;

  // The to... conversions require a number of any type.
  double toDouble() const;
  Decimal toDecimal() const;
  // Rounds toward zero and saturates; NaN gives 0.
  int64_t toInt64() const;
  // Nothing unless this is a number that equals an int64. Takes any type.
  std::optional<int64_t> toExactInt64() const;

  // What the value points at: a string's characters, a binary's payload, a regex's two terminated strings, or
  // else the BSON bytes. Empty for values held inline.
  std::string_view bytes() const { return size_ == 0 ? std::string_view("") : std::string_view(bytes_, size_); }
  // Its size in a document, without type byte and name.
  size_t encodedSize() const;
  // Same type and same bytes.
  bool isIdenticalTo(Value other) const;

 private:
  Type type_ = Type::Missing;
  uint8_t subtype_ = 0;
  uint32_t size_ = 0;
  union {
    int64_t integer_ = 0;
    double real_;
    const char* bytes_;
  };
};

struct Field {
  std::string_view name;
  Value value;
};

struct FieldsEnd {};

class FieldIterator {
 public:
  explicit FieldIterator(const char* first) : next_(first) { ++*this; }
  const Field& operator*() const { return field_; }
  const Field* operator->() const { return &field_; }
  bool operator==(FieldsEnd /*end*/) const { return field_.value.isMissing(); }
  FieldIterator& operator++() {
    const auto type = static_cast<Type>(*next_);
    if (type == Type::Missing) {
      field_.value = Value();
      return *this;
    }
    // Names are short: a loop beats a call to strlen.
    const char* name = ++next_;
    while (*next_ != '\0') ++next_;
    field_.name = {name, static_cast<size_t>(next_++ - name)};
    field_.value = Value::read(type, next_);
    return *this;
  }

 private:
  const char* next_;
  Field field_;
};

class DocView {
 public:
  // The empty document.
  constexpr DocView() = default;
  explicit constexpr DocView(const char* data) : data_(data) {}

  const char* data() const { return data_; }
  size_t size() const { return load<uint32_t>(data_); }
  std::string_view bytes() const { return {data_, size()}; }
  bool empty() const { return data_[4] == '\0'; }
  size_t count() const;

  FieldIterator begin() const { return FieldIterator(data_ + 4); }
  static FieldsEnd end() { return {}; }
  // With a missing value if the document is empty.
  Field first() const { return *begin(); }
  // The first field of that name, or a missing value.
  Value operator[](std::string_view name) const;
  bool has(std::string_view name) const { return !(*this)[name].isMissing(); }

 private:
  const char* data_ = "\5\0\0\0";
};

class ArrayView {
 public:
  class Iterator {
   public:
    explicit Iterator(FieldIterator fields) : fields_(fields) {}
    Value operator*() const { return fields_->value; }
    bool operator==(FieldsEnd end) const { return fields_ == end; }
    Iterator& operator++() {
      ++fields_;
      return *this;
    }

   private:
    FieldIterator fields_;
  };

  constexpr ArrayView() = default;
  explicit constexpr ArrayView(DocView elements) : elements_(elements) {}

  DocView asDocument() const { return elements_; }
  bool empty() const { return elements_.empty(); }
  // Both walk the array.
  size_t count() const { return elements_.count(); }
  Value at(size_t position) const;

  Iterator begin() const { return Iterator(elements_.begin()); }
  static FieldsEnd end() { return {}; }

 private:
  DocView elements_;
};

inline Value::Value(DocView document) : Value(Type::Object, document.bytes()) {}
inline Value::Value(ArrayView array) : Value(Type::Array, array.asDocument().bytes()) {}
inline DocView Value::asDocument() const { return DocView(bytes_); }
inline ArrayView Value::asArray() const { return ArrayView(asDocument()); }

// For what has not been checked. Each is empty for a value of another type.
inline std::string_view textOf(Value value) { return value.isString() ? value.asString() : ""; }
inline DocView objectOrEmpty(Value value) { return value.isObject() ? value.asDocument() : DocView(); }
inline DocView containerOrEmpty(Value value) { return value.isContainer() ? value.asDocument() : DocView(); }
inline ArrayView arrayOrEmpty(Value value) { return value.isArray() ? value.asArray() : ArrayView(); }

inline Value nullIfMissing(Value value) { return value.isMissing() ? Value::null() : value; }

}  // namespace mayfly
