// The server's log, on spdlog. Usable on any thread.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace mayfly {

class Log {
 public:
  // To standard output, each line flushed whole.
  Log();
  Log(const Log&) = delete;
  Log& operator=(const Log&) = delete;
  ~Log();

  // Control characters are escaped, so that no client's text can forge a line.
  void info(std::string_view message) const;
  void warn(std::string_view message) const;
  void error(std::string_view message) const;
  // Each in the JSON that mongod logs.
  std::vector<std::string> recentLines() const;
  int64_t linesWritten() const;

 private:
  struct Sinks;
  std::unique_ptr<Sinks> sinks_;
};

}  // namespace mayfly
