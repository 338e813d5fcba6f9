// The server's log, as text or as mongod's JSON lines. Usable on any thread.
//
// Invariants:
// - One call writes at most one line, of bounded length, and no text in it can forge another.
// - Every call is rate-limited. Each place in the code that logs has an allowance of its own, so a flood of one kind
//   of line hides no other, and the log says how many lines it has dropped.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <source_location>
#include <string>
#include <string_view>
#include <vector>

#include "core/value.hpp"

namespace mayfly {

// What a line is about, under mongod's names. Election and InitialSync are parts of Replication.
enum class LogTopic : uint8_t { General, Access, Command, Network, Query, Replication, Election, InitialSync, Storage };
inline constexpr size_t kLogTopics = 9;

// A line's named values: `{{"remote", address}, {"reason", why}}`, or a document. Missing values are left out.
// Valid only during the call that it is passed to.
struct LogFields {
  LogFields() = default;
  LogFields(std::initializer_list<Field> fields) : list(fields) {}
  explicit LogFields(DocView fields) : document(fields) {}

  std::initializer_list<Field> list;
  DocView document;
};

class Log {
 public:
  using Place = std::source_location;
  static constexpr int kMostVerbose = 5;
  static constexpr int kInherited = -1;

  struct Options {
    // Empty for standard output.
    std::string path;
    // Otherwise a file that is already there is renamed.
    bool appends = false;
    // Otherwise rotation only reopens, and another program moves the files.
    bool rotationRenames = true;
    bool isJson = false;
    bool usesUtc = false;
    // Lines a second from one place, which may save up ten seconds' worth. 0 is no limit.
    int64_t rate = 10;
  };
  enum class Files : uint8_t { All, Server, Audit };

  // Throws std::system_error if the file cannot be opened.
  explicit Log(Options options);
  Log(const Log&) = delete;
  Log& operator=(const Log&) = delete;
  ~Log();

  void info(std::string_view message, Place place = Place::current()) const;
  void warn(std::string_view message, Place place = Place::current()) const;
  void error(std::string_view message, Place place = Place::current()) const;
  // As in `log.warn(LogTopic::Access, "Authentication failed", {{"user", name}, {"remote", address}})`.
  void info(LogTopic topic, std::string_view message, LogFields fields = {}, Place place = Place::current()) const;
  void warn(LogTopic topic, std::string_view message, LogFields fields = {}, Place place = Place::current()) const;
  void error(LogTopic topic, std::string_view message, LogFields fields = {}, Place place = Place::current()) const;
  // Written if the topic's verbosity is at least `level`, which is from 1 to kMostVerbose.
  void debug(int level, LogTopic topic, std::string_view message, LogFields fields = {},
             Place place = Place::current()) const;
  // A warning that shells also show to whoever connects.
  void startupWarning(std::string_view message, Place place = Place::current()) const;

  bool shows(int level, LogTopic topic) const {
    return inForce_[static_cast<size_t>(topic)].load(std::memory_order_relaxed) >= level;
  }
  // kInherited for a topic that follows the one it is part of, and in the end General.
  int verbosity(LogTopic topic) const;
  void setVerbosity(LogTopic topic, int level) const;
  // A quiet log has no information about logins, connections and replication, but keeps their warnings.
  bool isQuiet() const;
  void setQuiet(bool isQuiet) const;

  // Has rotate() call `reopen` for the audit file, which it renames first if it is given `path` and rotation renames.
  // `reopen` throws if it fails, and must stay valid for as long as anything may call rotate().
  void onReopen(std::function<void()> reopen, std::string path = "") const;
  bool hasAuditFile() const;
  // For logRotate and SIGUSR1. False, with an error in the log, if a file could not be rotated; it then stays in use.
  bool rotate(Files files) const;
  // Says how many lines have been dropped since it last did. To be called about once a second.
  void reportDropped() const;

  // Both in the JSON that mongod logs.
  std::vector<std::string> recentLines() const;
  std::vector<std::string> startupWarnings() const;
  int64_t linesWritten() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
  mutable std::array<std::atomic<int>, kLogTopics> inForce_{};
};

}  // namespace mayfly
