// Arena: memory that is handed out by bumping a pointer and freed all at once. It runs no destructors.
// What it returns stays in place until clear(), also when the arena is moved. Belongs to one thread at a time.
#pragma once

#include <cstddef>
#include <string_view>
#include <utility>

#include "core/value.hpp"

namespace mayfly {

class Arena {
 public:
  Arena() = default;
  Arena(Arena&& other) noexcept { swap(other); }
  Arena& operator=(Arena&& other) noexcept {
    swap(other);
    return *this;
  }
  ~Arena();

  // Not aligned.
  char* allocate(size_t bytes) {
    if (bytes >= static_cast<size_t>(end_ - next_)) addBlock(bytes);
    return std::exchange(next_, next_ + bytes);
  }
  std::string_view copyText(std::string_view text);
  // A value that no longer depends on the bytes it came from.
  Value copy(Value value);
  DocView copy(DocView document) { return DocView(copyText(document.bytes()).data()); }
  Value copy(const Decimal& value) { return copy(Value(value)); }

  // Frees everything, keeping one block for reuse.
  void clear();
  // Bytes taken from the allocator.
  size_t footprint() const { return footprint_; }
  void swap(Arena& other) noexcept;

 private:
  struct Block {
    Block* previous;
    size_t size;
  };

  void addBlock(size_t bytes);

  Block* newest_ = nullptr;
  char* next_ = nullptr;
  char* end_ = nullptr;
  size_t footprint_ = 0;
};

}  // namespace mayfly
