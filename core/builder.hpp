// Builder writes one BSON document or array, nested parts included, into a single buffer.
//
// Small results stay inside the object. Past kMaxIntermediateBytes it throws. Values added must not point into the
// builder itself. Belongs to one thread at a time.
#pragma once

#include <initializer_list>
#include <string_view>
#include <utility>

#include "core/value.hpp"

namespace mayfly {

class Builder {
 public:
  // A point to which rewind() can return, at the nesting level where it was taken.
  struct Mark {
    size_t size;
    uint32_t position;
  };

  Builder() = default;
  Builder(const Builder&) = delete;
  Builder& operator=(const Builder&) = delete;
  ~Builder();

  // In an object. A missing value adds nothing. Names hold no NUL.
  void add(std::string_view name, Value value);
  void add(std::initializer_list<Field> fields);
  void addAll(DocView fields);
  // Whole fields, as they stand inside another document.
  void addEncoded(std::string_view fields);
  // `fill` adds the nested fields, or pushes the elements, to this same builder.
  template <typename Fill>
  void addObject(std::string_view name, Fill&& fill) {
    nest(Type::Object, name, fill);
  }
  void addObject(std::string_view name, std::initializer_list<Field> fields);
  template <typename Fill>
  void addArray(std::string_view name, Fill&& fill) {
    nest(Type::Array, name, fill);
  }
  template <typename Range>
  void addArrayOf(std::string_view name, const Range& values) {
    addArray(name, [&] {
      for (const auto& value : values) push(value);
    });
  }

  // In an array. A missing value becomes null.
  void push(Value value) { add(nextPosition(), nullIfMissing(value)); }
  template <typename Fill>
  void pushObject(Fill&& fill) {
    nest(Type::Object, nextPosition(), fill);
  }
  void pushObject(std::initializer_list<Field> fields) { addObject(nextPosition(), fields); }
  template <typename Fill>
  void pushArray(Fill&& fill) {
    nest(Type::Array, nextPosition(), fill);
  }

  // The view lasts until the builder changes. More may be added afterwards.
  DocView finish();
  ArrayView finishArray() { return ArrayView(finish()); }

  size_t size() const { return size_; }
  size_t capacity() const { return capacity_; }
  Mark mark() const { return {size_, position_}; }
  void rewind(Mark mark) {
    size_ = mark.size;
    position_ = mark.position;
  }
  // Starts again, keeping the buffer.
  void clear() { rewind({kLengthBytes, 0}); }
  // Starts again and frees the buffer.
  void reset();

 private:
  static constexpr size_t kLengthBytes = 4;
  static constexpr size_t kInlineBytes = 320;

  template <typename Fill>
  void nest(Type type, std::string_view name, Fill& fill) {
    const size_t start = open(type, name);
    const uint32_t outerPosition = std::exchange(position_, 0);
    fill();
    position_ = outerPosition;
    close(start);
  }
  size_t open(Type type, std::string_view name);
  void close(size_t start);
  std::string_view nextPosition();
  char* startField(Type type, std::string_view name, size_t valueBytes);
  char* extend(size_t bytes);
  void grow(size_t needed);

  char* data_ = inline_;
  size_t size_ = kLengthBytes;
  size_t capacity_ = kInlineBytes;
  uint32_t position_ = 0;
  char positionText_[12];
  char inline_[kInlineBytes];
};

}  // namespace mayfly
