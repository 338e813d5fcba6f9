#include "tests/bench/server.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <fstream>
#include <stdexcept>

#include "core/text.hpp"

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

Server::DataFolder::DataFolder(uint16_t port) : path(fmt::format("/dev/shm/mayfly-bench-{}-{}", getpid(), port)) {
  std::filesystem::create_directory(path);
}

Server::DataFolder::~DataFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path, ignored);
}

Server::Server(ServerKind kind, const std::string& program, Protection protection)
    : kind_(kind),
      address_{Socket::freePort(), protection == Protection::Tls, protection == Protection::Login},
      data_(address_.port),
      process_(commandLine(program)) {
  waitUntil(process_, [&] { return acceptsConnections(address_.port); });
  if (!isEcho()) becomeWritable();
  startMicros_ = Instant::now().microsSince(launched_);
}

std::vector<std::string> Server::commandLine(const std::string& program) const {
  const std::string port = std::to_string(address_.port);
  if (kind_ == ServerKind::Echo) return {program, port};
  std::vector<std::string> words = protectingFlags();
  words.insert(words.begin(), {program, "--port", port});
  if (kind_ == ServerKind::Mongod)
    words.insert(words.end(), {"--replSet", "bench", "--dbpath", data_.path, "--nounixsocket"});
  return words;
}

// It writes the file that they name.
std::vector<std::string> Server::protectingFlags() const {
  const std::string file = data_.path / "secret";
  if (address_.logsIn) {
    std::ofstream(file) << fmt::format(
        R"([{{"user": "{}", "pwd": "{}", "roles": [{{"role": "readWrite", "db": "bench"}}]}}])", kUser, kPassword);
    return {"--auth", "--users-file", file};
  }
  if (!address_.usesTls) return {};
  const Process making({"openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-noenc",
                        "-subj", "/CN=localhost", "-keyout", file, "-out", file});
  while (!making.hasExited()) usleep(500);
  return {"--tlsMode",
          "requireTLS",
          "--tlsCertificateKeyFile",
          file,
          "--tlsCAFile",
          file,
          "--tlsAllowConnectionsWithoutCertificates",
          "--tlsAllowInvalidHostnames"};
}

void Server::becomeWritable() const {
  Connection connection(address_);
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
