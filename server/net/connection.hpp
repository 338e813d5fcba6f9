// Connection: reads frames from one socket, has each answered on a fiber, and writes the replies in order.
//
// Invariants:
// - The stream, the timers and the buffer are touched only on the home I/O thread, and one request is in progress
//   at a time, so there is one writer.
// - Short work runs on that thread from read to write. Long work goes on in the worker pool, and waiting work on no
//   thread at all; both come home to reply.
#pragma once

#include <atomic>
#include <boost/asio/steady_timer.hpp>
#include <optional>

#include "server/conversation.hpp"
#include "server/net/doorstep.hpp"
#include "server/net/io_thread.hpp"
#include "server/state/courtesy.hpp"
#include "tls/stream.hpp"

namespace mayfly {

class Connection final : public std::enable_shared_from_this<Connection>,
                         private Runner,
                         private Fiber::Job,
                         private Transfers::Holder {
 public:
  using Socket = Stream::Socket;

  // On the home thread, as are start() and shutDown().
  Connection(Node& node, IoThread& home, boost::asio::io_context& workers, Socket socket, Endpoints endpoints);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection();

  void start();
  // Interrupts the request in progress, whatever it is.
  void shutDown();

 private:
  enum class Sleep : uint8_t { Awake, Parked, Woken };

  void awaitRequest();
  void readMore(size_t frameBytes);
  void dropFrame(size_t bytesLeft);
  void beginJob(size_t frameBytes);
  void runOnHome();
  void runOnWorker();
  void afterSuspension();
  void watchForHangUp();
  void finishJob();
  void sendReply();
  void afterReply();

  void cutOff() override;
  void run() noexcept override;
  void moveToWorker() override;
  bool mayBlock() const override { return onWorker_; }
  void park(Instant deadline) override;
  void wake() override;

  IoThread& home_;
  boost::asio::io_context& workers_;
  Stream stream_;
  boost::asio::steady_timer timer_;
  Conversation conversation_;
  Doorstep doorstep_;

  // Bytes from `begin_` to `end_` have been read and not yet handled.
  std::vector<char> buffer_;
  size_t begin_ = 0;
  size_t end_ = 0;

  std::unique_ptr<Fiber> fiber_;
  // Empty for a further reply of an exhaust stream.
  std::string_view frame_;
  Conversation::Next next_ = Conversation::Next::AwaitRequest;
  // These two keep the connection and its thread alive while a job is away.
  std::shared_ptr<Connection> self_;
  std::optional<WorkGuard> away_;
  bool onWorker_ = false;
  Instant onWorkerSince_;
  Courtesy courtesy_;
  // Set if the job has suspended to wait, rather than to move.
  std::optional<Instant> parkUntil_;
  std::atomic<Sleep> sleep_{Sleep::Awake};
  bool watchingSocket_ = false;
};

}  // namespace mayfly
