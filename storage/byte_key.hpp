// ByteKey: an immutable byte string for tree nodes. Short ones are held inline and long ones shared, so copying a
// node allocates nothing for its keys. Usable on any thread.
#pragma once

#include <algorithm>
#include <array>
#include <compare>
#include <string_view>

#include "core/bytes.hpp"
#include "core/ref.hpp"

namespace mayfly {

// As memcmp orders. Keys usually differ within their first words, where this beats the call.
inline std::strong_ordering compareKeyBytes(std::string_view a, std::string_view b) {
  const size_t common = std::min(a.size(), b.size());
  size_t at = 0;
  for (; at + sizeof(uint64_t) <= common; at += sizeof(uint64_t)) {
    const auto order = loadBigEndian(a.data() + at) <=> loadBigEndian(b.data() + at);
    if (std::is_neq(order)) return order;
  }
  for (; at < common; ++at) {
    if (a[at] != b[at]) return static_cast<uint8_t>(a[at]) <=> static_cast<uint8_t>(b[at]);
  }
  return a.size() <=> b.size();
}

class ByteKey {
 public:
  ByteKey() = default;
  explicit ByteKey(std::string_view bytes);
  ByteKey(const ByteKey& other) noexcept : storage_(other.storage_) {
    if (isLong()) shared()->retain();
  }
  ByteKey(ByteKey&& other) noexcept : storage_(std::exchange(other.storage_, {})) {}
  ByteKey& operator=(ByteKey other) noexcept {
    swap(*this, other);
    return *this;
  }
  ~ByteKey() {
    if (isLong() && shared()->release()) ::operator delete(shared());
  }
  friend void swap(ByteKey& a, ByteKey& b) noexcept { std::swap(a.storage_, b.storage_); }

  std::string_view view() const {
    if (isLong()) return {reinterpret_cast<const char*>(shared() + 1), shared()->size};
    return {storage_.bytes.data(), storage_.size};
  }
  std::strong_ordering operator<=>(std::string_view other) const { return compareKeyBytes(view(), other); }
  std::strong_ordering operator<=>(const ByteKey& other) const { return *this <=> other.view(); }
  bool operator==(const ByteKey& other) const { return view() == other.view(); }

 private:
  // The bytes follow it in the same allocation.
  struct Shared : RefCounted {
    uint32_t size = 0;
  };
  // A long key keeps its pointer in `bytes`.
  struct Storage {
    alignas(void*) std::array<char, 23> bytes;
    uint8_t size;
  };
  static constexpr uint8_t kLong = 0xff;

  bool isLong() const { return storage_.size == kLong; }
  Shared* shared() const { return static_cast<Shared*>(load<void*>(storage_.bytes.data())); }

  Storage storage_{};
};

}  // namespace mayfly
