// What a logical session has committed under its latest transaction number, so that a repeated write applies
// nothing twice. Part of a snapshot and of the write's own log entry; immutable once published.
#pragma once

#include <bit>
#include <vector>

#include "core/document.hpp"

namespace mayfly {

// The SHA-256 of "name@database", which sessions show as `uid`.
struct UserDigest {
  std::array<char, 32> bytes;

  Value value() const { return {Type::Binary, {bytes.data(), bytes.size()}}; }
  auto operator<=>(const UserDigest&) const = default;
};
// That of an empty name. It owns everything while login is off.
inline constexpr UserDigest kAnonymous = std::bit_cast<UserDigest>(std::array<uint8_t, 32>{
    0xe3, 0xb0, 0xc4, 0x42, 0x98, 0xfc, 0x1c, 0x14, 0x9a, 0xfb, 0xf4, 0xc8, 0x99, 0x6f, 0xb9, 0x24,
    0x27, 0xae, 0x41, 0xe4, 0x64, 0x9b, 0x93, 0x4c, 0xa4, 0x95, 0x99, 0x1b, 0x78, 0x52, 0xb8, 0x55});

// Two users who send the same id have a session each.
struct SessionId {
  Uuid id;
  UserDigest owner = kAnonymous;

  // The id, followed by the owner if there is one.
  std::string_view view() const {
    return {reinterpret_cast<const char*>(this), owner == kAnonymous ? sizeof id : sizeof *this};
  }
  std::string text() const { return id.text(); }
  Document lsid() const { return Document::of({{"id", id}, {"uid", owner.value()}}); }
  bool operator==(const SessionId&) const = default;
};

struct StatementResult {
  int32_t statement = 0;
  bool inserted = false;
  // What the reply needs again: the `_id` of an upsert, or the document of a findAndModify.
  Document kept;
};

struct SessionRecord : RefCounted {
  // A batch can leave a chain of 100,000 records, too long to free by recursion.
  static void destroy(const SessionRecord* record) {
    while (record != nullptr) {
      const SessionRecord* older = const_cast<SessionRecord*>(record)->earlier.leak();
      delete record;
      record = older != nullptr && older->release() ? older : nullptr;
    }
  }

  SessionId session;
  int64_t txnNumber = 0;
  bool isTransaction = false;
  std::vector<StatementResult> results;
  // The statements of the same number that were committed before these.
  Ref<const SessionRecord> earlier;
};

}  // namespace mayfly
