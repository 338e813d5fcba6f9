// A place in the history, just after an event or after a whole entry. A plain value.
// Its text sorts by (timestamp, term, index, operation, part, fragment) and ends with the version of its format.
// It is valid only if that very entry is in this history.
#pragma once

#include <limits>
#include <string>

#include "storage/log_entry.hpp"

namespace mayfly {

struct ResumeToken {
  static constexpr uint32_t kAfterEntry = std::numeric_limits<uint32_t>::max();
  static constexpr uint16_t kWholeEvent = std::numeric_limits<uint16_t>::max();

  // From {_data: "..."}. A token of another server's format is ChangeStreamHistoryLost.
  static ResumeToken parse(DocView token);
  std::string text() const;

  LogPosition position;
  uint32_t operation = kAfterEntry;
  // Which of the operation's events: dropping several indexes has one for each, and an `invalidate` comes last.
  uint8_t part = 0;
  bool isInvalidate = false;
  bool isLockRelease = false;
  // Of a split event, from 0.
  uint16_t fragment = kWholeEvent;

  bool operator==(const ResumeToken&) const = default;
};

[[noreturn]] void failHistoryLost();

}  // namespace mayfly
