// Intrusive reference counting: one word per pointer, no control block.
// Counts may change on any thread; one Ref object belongs to one thread at a time.
#pragma once

#include <atomic>
#include <cstdint>
#include <type_traits>
#include <utility>

namespace mayfly {

class RefCounted {
 public:
  RefCounted() = default;
  // A copy is a new object with one owner.
  RefCounted(const RefCounted& /*other*/) noexcept {}
  RefCounted& operator=(const RefCounted&) = delete;

  void retain(uint32_t count = 1) const noexcept { owners_.fetch_add(count, std::memory_order_relaxed); }
  // True when the caller dropped the last references and must destroy the object.
  bool release(uint32_t count = 1) const noexcept {
    return owners_.fetch_sub(count, std::memory_order_acq_rel) == count;
  }
  bool isShared() const noexcept { return owners_.load(std::memory_order_acquire) != 1; }

 protected:
  ~RefCounted() = default;

 private:
  mutable std::atomic<uint32_t> owners_{1};
};

// T derives from RefCounted, and is destroyed by its static `destroy` if it has one, else by `delete`.
template <typename T>
class Ref {
 public:
  Ref() = default;
  Ref(const Ref& other) noexcept : Ref(share(other.object_)) {}
  Ref(Ref&& other) noexcept : object_(other.leak()) {}
  template <typename U>
    requires std::is_convertible_v<U*, T*>
  Ref(Ref<U> other) noexcept : object_(other.leak()) {}
  Ref& operator=(Ref other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }
  ~Ref() {
    if (object_ != nullptr && object_->release()) destroy(object_);
  }

  // Takes over a reference that is already counted.
  static Ref adopt(T* object) noexcept {
    Ref ref;
    ref.object_ = object;
    return ref;
  }
  static Ref share(T* object) noexcept {
    if (object != nullptr) object->retain();
    return adopt(object);
  }
  T* leak() noexcept { return std::exchange(object_, nullptr); }

  T* get() const noexcept { return object_; }
  T* operator->() const noexcept { return object_; }
  T& operator*() const noexcept { return *object_; }
  explicit operator bool() const noexcept { return object_ != nullptr; }
  friend bool operator==(const Ref& a, const Ref& b) noexcept { return a.object_ == b.object_; }

 private:
  // Out of line, so that dropping a reference stays a few instructions wherever it is inlined.
  [[gnu::noinline]] static void destroy(T* object) noexcept {
    if constexpr (requires { T::destroy(object); }) {
      T::destroy(object);
    } else {
      delete object;
    }
  }

  T* object_ = nullptr;
};

template <typename T, typename... Args>
Ref<T> makeRef(Args&&... args) {
  return Ref<T>::adopt(new T(std::forward<Args>(args)...));
}

// Copy on write: returns the object for changing, after replacing it by a copy if anyone else can see it.
template <typename T>
T& unshare(Ref<const T>& ref) {
  if (ref->isShared()) ref = makeRef<T>(*ref);
  return const_cast<T&>(*ref);
}

}  // namespace mayfly
