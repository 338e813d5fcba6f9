#include "core/builder.hpp"

#include <algorithm>
#include <charconv>

#include "core/error.hpp"
#include "core/limits.hpp"

namespace mayfly {

Builder::~Builder() { reset(); }

void Builder::reset() {
  if (data_ != inline_) delete[] data_;
  data_ = inline_;
  capacity_ = kInlineBytes;
  clear();
}

void Builder::grow(size_t needed) {
  if (needed > kMaxIntermediateBytes) {
    fail(ErrorCode::BSONObjectTooLarge, "a document or array would exceed {} bytes", kMaxIntermediateBytes);
  }
  const size_t capacity = std::min<size_t>(std::max(needed, capacity_ * 2), kMaxIntermediateBytes);
  char* larger = new char[capacity];
  std::memcpy(larger, data_, size_);
  if (data_ != inline_) delete[] data_;
  data_ = larger;
  capacity_ = capacity;
}

inline char* Builder::extend(size_t bytes) {
  if (size_ + bytes > capacity_) grow(size_ + bytes);
  return data_ + std::exchange(size_, size_ + bytes);
}

inline char* Builder::startField(Type type, std::string_view name, size_t valueBytes) {
  char* at = extend(name.size() + 2 + valueBytes);
  *at++ = static_cast<char>(type);
  at = std::copy(name.begin(), name.end(), at);
  *at++ = '\0';
  return at;
}

void Builder::add(std::string_view name, Value value) {
  const Type type = value.type();
  const auto fixed = [&](auto number) { store(startField(type, name, sizeof number), number); };
  const std::string_view bytes = value.bytes();
  switch (type) {
    case Type::Missing: break;
    case Type::Bool: fixed(static_cast<uint8_t>(value.asBool())); break;
    case Type::Int32: fixed(value.asInt32()); break;
    case Type::Double: fixed(value.asDouble()); break;
    case Type::Int64:
    case Type::Date:
    case Type::Timestamp: fixed(value.asInt64()); break;
    case Type::String:
    case Type::Code:
    case Type::Symbol: {
      char* at = startField(type, name, bytes.size() + 5);
      store(at, static_cast<uint32_t>(bytes.size() + 1));
      *std::copy(bytes.begin(), bytes.end(), at + 4) = '\0';
      break;
    }
    case Type::Binary: {
      char* at = startField(type, name, bytes.size() + 5);
      store(at, static_cast<uint32_t>(bytes.size()));
      store(at + 4, value.binarySubtype());
      std::copy(bytes.begin(), bytes.end(), at + 5);
      break;
    }
    default: std::copy(bytes.begin(), bytes.end(), startField(type, name, bytes.size()));
  }
}

void Builder::add(std::initializer_list<Field> fields) {
  for (const Field& field : fields) add(field.name, field.value);
}

void Builder::addAll(DocView fields) { addEncoded({fields.data() + kLengthBytes, fields.size() - kLengthBytes - 1}); }

void Builder::addEncoded(std::string_view fields) { std::memcpy(extend(fields.size()), fields.data(), fields.size()); }

void Builder::addObject(std::string_view name, std::initializer_list<Field> fields) {
  addObject(name, [&] { add(fields); });
}

size_t Builder::open(Type type, std::string_view name) {
  startField(type, name, kLengthBytes);
  return size_ - kLengthBytes;
}

void Builder::close(size_t start) {
  *extend(1) = '\0';
  store(data_ + start, static_cast<uint32_t>(size_ - start));
}

std::string_view Builder::nextPosition() {
  return {positionText_, std::to_chars(positionText_, std::end(positionText_), position_++).ptr};
}

DocView Builder::finish() {
  close(0);
  --size_;
  return DocView(data_);
}

}  // namespace mayfly
