// One line of the log, as text or as JSON. Either is valid UTF-8 without control characters. Pure functions.
#pragma once

#include "server/log.hpp"

namespace mayfly {

struct LogLine {
  Date time;
  // As mongod writes it: "E", "W", "I", or "D1" to "D5".
  std::string_view severity;
  LogTopic topic;
  std::string_view message;
  LogFields fields;
};

// Neither ends in a newline.
std::string asText(const LogLine& line, bool usesUtc);
std::string asJson(const LogLine& line, bool usesUtc);
// Any document, by the same rules.
std::string toJsonLine(DocView fields);

}  // namespace mayfly
