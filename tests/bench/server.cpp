#include "tests/bench/server.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <stdexcept>

#include "core/text.hpp"
#include "tests/bench/connection.hpp"

namespace mayfly::bench {
namespace {

template <typename Condition>
void waitUntil(const Process& process, Condition condition) {
  const Instant deadline = Instant::now().plusMillis(kPatienceSeconds * 1000);
  while (!condition()) {
    if (process.hasExited() || Instant::now() > deadline) throw std::runtime_error("the server did not start");
    usleep(500);
  }
}

bool acceptsConnections(uint16_t port) {
  try {
    Socket::connectTo(port);
    return true;
  } catch (const std::system_error&) {
    return false;
  }
}

}  // namespace

Server::DataFolder::DataFolder() : path(fmt::format("/dev/shm/mayfly-bench-{}", getpid())) {
  std::filesystem::create_directory(path);
}

Server::DataFolder::~DataFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path, ignored);
}

Server::Server(ServerKind kind, const std::string& program)
    : kind_(kind), port_(Socket::freePort()), process_(commandLine(program)) {
  waitUntil(process_, [&] { return acceptsConnections(port_); });
  if (!isEcho()) becomeWritable();
  startMicros_ = Instant::now().microsSince(launched_);
}

std::vector<std::string> Server::commandLine(const std::string& program) const {
  const std::string port = std::to_string(port_);
  if (kind_ == ServerKind::Echo) return {program, port};
  if (kind_ == ServerKind::Mayfly) return {program, "--port", port};
  return {program, "--port", port, "--replSet", "bench", "--dbpath", data_.path, "--nounixsocket"};
}

void Server::becomeWritable() const {
  Connection connection(port_);
  const auto run = [&](std::string_view json) { return connection.run(parseExtendedJson(json).view()); };
  if (kind_ == ServerKind::Mongod) {
    if (run(R"({"buildInfo": 1, "$db": "admin"})")["debug"].isTruthy()) {
      throw std::runtime_error("this mongod reports debug: true; set MONGOD to a release build");
    }
    const DocView reply = run(R"({"replSetInitiate": {}, "$db": "admin"})");
    expect(succeeded(reply), reply);
  }
  waitUntil(process_, [&] {
    return succeeded(run(R"({"insert": "first", "documents": [{}], "writeConcern": {"w": 1}, "$db": "bench"})"));
  });
}

}  // namespace mayfly::bench
