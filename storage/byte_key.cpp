#include "storage/byte_key.hpp"

#include <new>

namespace mayfly {

ByteKey::ByteKey(std::string_view bytes) {
  if (bytes.size() <= storage_.bytes.size()) {
    std::copy(bytes.begin(), bytes.end(), storage_.bytes.data());
    storage_.size = static_cast<uint8_t>(bytes.size());
    return;
  }
  auto* buffer = new (::operator new(sizeof(Shared) + bytes.size())) Shared;
  buffer->size = static_cast<uint32_t>(bytes.size());
  std::copy(bytes.begin(), bytes.end(), reinterpret_cast<char*>(buffer + 1));
  store<void*>(storage_.bytes.data(), buffer);
  storage_.size = kLong;
}

}  // namespace mayfly
