// What a logical session has committed under its latest transaction number, so that a repeated write applies
// nothing twice. Part of a snapshot and of the write's own log entry; immutable once published.
#pragma once

#include <vector>

#include "core/document.hpp"

namespace mayfly {

// The `uid` of a session that belongs to no user: the SHA-256 of an empty name.
inline constexpr Value kAnonymousUserDigest(Type::Binary,
                                            "\xe3\xb0\xc4\x42\x98\xfc\x1c\x14\x9a\xfb\xf4\xc8\x99\x6f\xb9\x24\x27\xae"
                                            "\x41\xe4\x64\x9b\x93\x4c\xa4\x95\x99\x1b\x78\x52\xb8\x55");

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

  Uuid session;
  int64_t txnNumber = 0;
  bool isTransaction = false;
  std::vector<StatementResult> results;
  // The statements of the same number that were committed before these.
  Ref<const SessionRecord> earlier;
};

}  // namespace mayfly
