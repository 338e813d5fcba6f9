// The server's settings. One table in settings.cpp feeds the flags, the MAYFLY_* variables and --help.
#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "config/memory_limit.hpp"

namespace mayfly {

struct Settings {
  uint16_t port = 27017;
  std::string bindIp = "127.0.0.1";
  bool bindIpAll = false;
  std::string replSet;
  bool standalone = false;
  uint32_t oplogSizeMegabytes = 128;
  int64_t maxMemoryBytes = defaultMemoryLimit();
  int32_t memoryWarnPercent = 75;
  int32_t memoryRejectPercent = 90;
  std::vector<std::string> memoryExempt;
  uint32_t maxConnections = 20'000;
  // Each "name=value".
  std::vector<std::string> parameters;
  std::vector<std::string> commandLine;
};

// The exit code instead, after printing the help, the version or what is wrong.
std::variant<Settings, int> readSettings(int argc, const char* const* argv);

}  // namespace mayfly
