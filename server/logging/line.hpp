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
// Any document, by the same rules. Each of its fields is cut short after about `mostFieldBytes`.
std::string toJsonLine(DocView fields, size_t mostFieldBytes);
// With a replacement character for each byte that is not.
std::string asValidUtf8(std::string_view text);

}  // namespace mayfly
