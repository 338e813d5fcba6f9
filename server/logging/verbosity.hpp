// The server parameters that belong to the log: logLevel, logComponentVerbosity and quiet. Usable on any thread.
#pragma once

#include "core/document.hpp"
#include "server/log.hpp"

namespace mayfly {

inline constexpr std::string_view kLogParameters[] = {"logComponentVerbosity", "logLevel", "quiet"};

// The name may go on with a dotted component, as in "logComponentVerbosity.command".
bool isLogParameter(std::string_view name);
// A document whose one field is the value.
Document getLogParameter(const Log& log, std::string_view name);

// What setting one would do.
struct LogChange {
  // Both throw Error for a bad value. The text of a logComponentVerbosity is JSON, whose keys need no quotes.
  static LogChange of(std::string_view name, Value value);
  static LogChange ofText(std::string_view name, const std::string& text);

  void applyTo(const Log& log) const;

  std::vector<std::pair<LogTopic, int>> levels;
  std::optional<bool> isQuiet;
};

}  // namespace mayfly
