#include "tests/bench/connection.hpp"

#include <stdexcept>

#include "core/text.hpp"

namespace mayfly::bench {
namespace {

constexpr int32_t kOpMsg = 2013;
constexpr size_t kOpCodeOffset = 12;
// The header, the flags and the kind of the one section.
constexpr size_t kBodyOffset = 16 + 4 + 1;

}  // namespace

void Connection::send(DocView command) {
  output_.assign(kBodyOffset, '\0');
  output_.append(command.bytes());
  store(output_.data(), static_cast<int32_t>(output_.size()));
  store(output_.data() + kOpCodeOffset, kOpMsg);
  socket_.send(output_);
}

std::optional<DocView> Connection::receive() {
  const size_t size = socket_.receive(std::span(input_).subspan(received_));
  if (size == 0) throw std::runtime_error("the server closed the connection");
  received_ += size;
  if (received_ < kBodyOffset) return std::nullopt;
  const size_t length = load<uint32_t>(input_.data());
  if (length > input_.size()) input_.resize(length);
  if (received_ < length) return std::nullopt;
  received_ = 0;
  return DocView(input_.data() + kBodyOffset);
}

DocView Connection::run(DocView command) {
  send(command);
  while (true) {
    if (const std::optional<DocView> reply = receive()) return *reply;
  }
}

bool succeeded(DocView reply) {
  return reply["ok"].isTruthy() && !reply.has("writeErrors") && !reply.has("writeConcernError");
}

void expect(bool condition, DocView reply) {
  if (!condition) throw std::runtime_error("wrong answer: " + describe(reply));
}

}  // namespace mayfly::bench
