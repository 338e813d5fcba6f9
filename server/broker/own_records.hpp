// Writes to the broker's own collections in `config`. They take the ordinary write path, and pass however short
// memory is, since an operator needs them most during a flood.
#pragma once

#include "query/write/modify.hpp"

namespace mayfly {

class Engine;

enum class IfAbsent : uint8_t { Skip, Insert };

// Returns the document afterwards; null if there is none.
Document updateOwnRecord(Engine& engine, Operation& operation, const Namespace& ns, Value id, DocView update,
                         IfAbsent ifAbsent);
// Returns how many there were.
int64_t deleteOwnRecords(Engine& engine, Operation& operation, const Namespace& ns, DocView filter);

}  // namespace mayfly
