// The server's settings. One table in settings.cpp feeds the flags, the MAYFLY_* variables and --help.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "config/memory_limit.hpp"

namespace mayfly {

struct Settings {
  uint16_t port = 27017;
  std::string bindIp = "127.0.0.1";
  bool bindIpAll = false;
  std::string replSet;
  // Both separated by commas.
  std::string seeds;
  std::string priorities;
  std::string advertise;
  bool standalone = false;
  std::string dbPath;
  uint32_t dumpIntervalSeconds = 0;
  uint32_t oplogSizeMegabytes = 128;
  int64_t maxMemoryBytes = defaultMemoryLimit();
  int32_t memoryWarnPercent = 75;
  int32_t memoryRejectPercent = 90;
  std::vector<std::string> memoryExempt;
  uint32_t maxConnections = 20'000;
  bool auth = false;
  std::string keyFile;
  std::string clusterAuthMode = "keyFile";
  std::string rootUser;
  std::string rootPasswordFile;
  // Only from the environment, since anyone can read a command line.
  std::string rootPassword;
  std::string usersFile;
  std::string tlsMode = "disabled";
  std::string tlsCertificateKeyFile;
  std::string tlsCertificateKeyFilePassword;
  std::string tlsCaFile;
  std::string tlsCrlFile;
  std::string tlsClusterFile;
  std::string tlsClusterPassword;
  std::string tlsClusterCaFile;
  bool tlsAllowConnectionsWithoutCertificates = false;
  bool tlsAllowInvalidCertificates = false;
  bool tlsAllowInvalidHostnames = false;
  // Separated by commas.
  std::string tlsDisabledProtocols;
  std::string auditPath;
  // Each "name=value".
  std::vector<std::string> parameters;
  std::vector<std::string> commandLine;
};

// The exit code instead, after printing the help, the version or what is wrong.
std::variant<Settings, int> readSettings(int argc, const char* const* argv);

struct ClusterSettings {
  size_t members = 3;
  bool json = false;
  // What every member is given, and what that means. A port of 0 is for free ones.
  std::vector<std::string> serverFlags;
  Settings server;
};

// For the arguments after "cluster". `footer` ends the help.
std::variant<ClusterSettings, int> readClusterSettings(const std::vector<std::string>& arguments,
                                                       std::string_view footer);

// The arguments without these settings, each of which takes a value.
std::vector<std::string> withoutSettings(const std::vector<std::string>& arguments,
                                         std::initializer_list<std::string_view> flags);

}  // namespace mayfly
