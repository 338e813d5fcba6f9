// A place in the history, just after an event or after a whole entry. A plain value.
// Its text sorts by (timestamp, term, index, operation), and is valid only if that very entry is in this history.
#pragma once

#include <limits>
#include <string>

#include "storage/log_entry.hpp"

namespace mayfly {

struct ResumeToken {
  static constexpr uint32_t kAfterEntry = std::numeric_limits<uint32_t>::max();

  // From {_data: "..."}. A token of another server's format is ChangeStreamHistoryLost.
  static ResumeToken parse(DocView token);
  std::string text() const;

  LogPosition position;
  uint32_t operation = kAfterEntry;
  // The `invalidate` that follows that operation's own event.
  bool isInvalidate = false;
};

[[noreturn]] void failHistoryLost();

}  // namespace mayfly
