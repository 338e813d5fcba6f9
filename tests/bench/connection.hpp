// One client connection that speaks OP_MSG, with one request in flight.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/value.hpp"
#include "tests/bench/socket.hpp"

namespace mayfly::bench {

class Connection {
 public:
  explicit Connection(uint16_t port) : socket_(Socket::connectTo(port)) {}

  const Socket& socket() const { return socket_; }
  void send(DocView command);
  // Reads once. Gives the reply when all of it is there; the view lasts until the next read.
  std::optional<DocView> receive();
  DocView run(DocView command);

 private:
  Socket socket_;
  std::string output_;
  std::vector<char> input_ = std::vector<char>(16 * 1024);
  size_t received_ = 0;
};

// Whether the command and all its writes succeeded.
bool succeeded(DocView reply);
// A wrong answer ends the run, so that no figure comes from work that was not done.
void expect(bool condition, DocView reply);

}  // namespace mayfly::bench
