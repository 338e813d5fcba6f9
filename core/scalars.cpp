#include "core/scalars.hpp"

#include <bson/bson.h>
#include <unistd.h>

#include <cstring>

#include "core/error.hpp"
#include "core/text.hpp"

namespace mayfly {

ObjectId ObjectId::generate() {
  bson_oid_t generated;
  bson_oid_init(&generated, nullptr);
  ObjectId id;
  std::memcpy(id.bytes.data(), generated.bytes, id.bytes.size());
  return id;
}

Uuid Uuid::generate() {
  Uuid id;
  MAYFLY_INVARIANT(getentropy(id.bytes.data(), id.bytes.size()) == 0);
  // RFC 4122: version 4, variant 1.
  id.bytes[6] = static_cast<char>((id.bytes[6] & 0x0f) | 0x40);
  id.bytes[8] = static_cast<char>((id.bytes[8] & 0x3f) | 0x80);
  return id;
}

std::string Uuid::text() const {
  std::string hex = toHex(view());
  for (const size_t dash : {8, 13, 18, 23}) hex.insert(dash, 1, '-');
  return hex;
}

uint64_t secureRandom() {
  uint64_t bits = 0;
  MAYFLY_INVARIANT(getentropy(&bits, sizeof bits) == 0);
  return bits;
}

}  // namespace mayfly
