// A server under measurement. Once constructed, it has taken its first write.
#pragma once

#include <filesystem>
#include <string>

#include "core/clock.hpp"
#include "tests/bench/connection.hpp"
#include "tests/bench/process.hpp"

namespace mayfly::bench {

enum class ServerKind { Mayfly, Mongod, Echo };
// Login is for Mayfly alone.
enum class Protection { None, Login, Tls };

class Server {
 public:
  // Refuses a debug build of mongod, against which any ratio would be false.
  Server(ServerKind kind, const std::string& program, Protection protection = Protection::None);

  bool isEcho() const { return kind_ == ServerKind::Echo; }
  const Address& address() const { return address_; }
  const Process& process() const { return process_; }
  double startMicros() const { return startMicros_; }

 private:
  // On tmpfs, so that mongod waits for no disk.
  struct DataFolder {
    explicit DataFolder(uint16_t port);
    ~DataFolder();
    std::filesystem::path path;
  };

  std::vector<std::string> commandLine(const std::string& program) const;
  std::vector<std::string> protectingFlags() const;
  void becomeWritable() const;

  ServerKind kind_;
  Address address_;
  DataFolder data_;
  Instant launched_ = Instant::now();
  Process process_;
  double startMicros_ = 0;
};

}  // namespace mayfly::bench
