// Stream: a non-blocking socket, with or without TLS, that Asio's reading and writing functions take.
//
// Asio's own TLS stream copies through two more buffers, has no write that returns at once, and cannot move to another
// thread's context, which a member's connection does. So OpenSSL has the socket itself, and Asio only waits on it.
//
// It belongs to its context's thread, and must not move or end while a handler is outstanding.
#pragma once

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <tuple>

#include "tls/session.hpp"

namespace mayfly {

class Stream {
 public:
  using executor_type = boost::asio::io_context::executor_type;
  using Socket = boost::asio::basic_stream_socket<boost::asio::ip::tcp, executor_type>;
  using Status = boost::system::error_code;

  explicit Stream(Socket connected, std::shared_ptr<TlsSession> session = nullptr)
      : socket(std::move(connected)), tls(std::move(session)) {}

  // `then` takes a status.
  template <typename Then>
  void shakeHands(Then then) {
    repeat([this](size_t&) { return tls->shakeHands(); },
           [then = std::move(then)](Status status, size_t) mutable { then(status); }, Socket::wait_write);
  }

  // As much as fits without waiting. What is left must be the next thing to be written.
  template <typename Buffers>
  size_t writeAtOnce(const Buffers& buffers, Status& status) {
    if (!tls) return socket.write_some(buffers, status);
    size_t bytes = 0;
    status = socket.is_open() ? statusOf(writeRecord(buffers, bytes)) : boost::asio::error::bad_descriptor;
    return bytes;
  }

  // No error if there is something to read, and would_block if there is nothing yet.
  Status peek() {
    if (tls) return socket.is_open() ? statusOf(tls->peek()) : boost::asio::error::bad_descriptor;
    char next = 0;
    Status status;
    socket.receive(boost::asio::buffer(&next, 1), Socket::message_peek, status);
    return status;
  }

  // Whatever is outstanding ends with an error.
  void close() {
    Status ignored;
    std::ignore = socket.close(ignored);
  }

  bool hasTlsFailed() const { return tls && !tls->failure().empty(); }
  std::string describe(Status status) const { return hasTlsFailed() ? "TLS: " + tls->failure() : status.message(); }

  executor_type get_executor() { return socket.get_executor(); }

  template <typename Buffers, typename Then>
  void async_read_some(const Buffers& buffers, Then then) {
    if (!tls) return socket.async_read_some(buffers, std::move(then));
    const boost::asio::mutable_buffer buffer = *boost::asio::buffer_sequence_begin(buffers);
    const auto read = [this, buffer](size_t& bytes) {
      return tls->read({static_cast<char*>(buffer.data()), buffer.size()}, bytes);
    };
    if (!tls->hasPending()) return repeat(read, std::move(then), Socket::wait_read);
    boost::asio::post(get_executor(),
                      [this, read, then = std::move(then)]() mutable { attempt(read, std::move(then)); });
  }

  template <typename Buffers, typename Then>
  void async_write_some(const Buffers& buffers, Then then) {
    if (!tls) return socket.async_write_some(buffers, std::move(then));
    repeat([this, buffers](size_t& bytes) { return writeRecord(buffers, bytes); }, std::move(then), Socket::wait_write);
  }

  Socket socket;
  // Null for a plain connection.
  std::shared_ptr<TlsSession> tls;

 private:
  using Progress = TlsSession::Progress;

  static Status statusOf(Progress progress) {
    namespace error = boost::asio::error;
    if (progress == Progress::Done) return {};
    if (progress == Progress::Closed) return error::eof;
    return progress == Progress::Failed ? error::connection_aborted : error::would_block;
  }

  // A reply's head and body go into one record, and so into one packet.
  template <typename Buffers>
  Progress writeRecord(const Buffers& buffers, size_t& bytes) {
    constexpr size_t kRecordBytes = 16'384;
    char record[kRecordBytes];
    return tls->write({record, boost::asio::buffer_copy(boost::asio::buffer(record), buffers)}, bytes);
  }

  template <typename Step, typename Then>
  void repeat(Step step, Then then, Socket::wait_type once) {
    socket.async_wait(once, [this, step = std::move(step), then = std::move(then)](Status status) mutable {
      status ? then(status, 0) : attempt(std::move(step), std::move(then));
    });
  }

  template <typename Step, typename Then>
  void attempt(Step step, Then then) {
    // The descriptor of a closed socket may be somebody else's by now.
    if (!socket.is_open()) return then(Status(boost::asio::error::operation_aborted), 0);
    size_t bytes = 0;
    const Progress progress = step(bytes);
    if (progress != Progress::NeedsInput && progress != Progress::NeedsRoom) return then(statusOf(progress), bytes);
    repeat(std::move(step), std::move(then), progress == Progress::NeedsInput ? Socket::wait_read : Socket::wait_write);
  }
};

}  // namespace mayfly
