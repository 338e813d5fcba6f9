#include "server/net/connection.hpp"

#include <boost/asio/post.hpp>
#include <boost/asio/write.hpp>

#include "server/node.hpp"
#include "server/wire/preview.hpp"

namespace mayfly {
namespace {

namespace asio = boost::asio;
using boost::system::error_code;

constexpr size_t kFirstBufferBytes = 4096;
constexpr size_t kLargestIdleBuffer = size_t{64} * 1024;
constexpr size_t kMostIdleFibers = 64;
// Then a command goes to the back of the workers' queue.
constexpr int64_t kWorkerTurnMicros = 5000;
// A timer counts in nanoseconds, which a later deadline could overflow. Waking early is allowed.
constexpr int64_t kLongestParkMicros = int64_t{3600} * 1000 * 1000;

}  // namespace

Connection::Connection(Node& node, IoThread& home, asio::io_context& workers, Socket socket, Endpoints endpoints)
    : home_(home),
      workers_(workers),
      stream_(std::move(socket)),
      timer_(home.context),
      conversation_(node, std::move(endpoints), *this),
      doorstep_(node, stream_, conversation_),
      buffer_(kFirstBufferBytes),
      courtesy_(node.counters) {
  home_.connections.insert(this);
}

Connection::~Connection() {
  home_.transfers->release(*this);
  home_.connections.erase(this);
}

void Connection::shutDown() {
  conversation_.interrupt(ErrorCode::InterruptedAtShutdown);
  stream_.close();
}

void Connection::cutOff() { doorstep_.refuse("the client is slow with a large message, and memory is short"); }

void Connection::start() {
  doorstep_.receive(shared_from_this(), [this] { awaitRequest(); });
}

void Connection::awaitRequest() {
  const std::string_view arrived(buffer_.data() + begin_, end_ - begin_);
  if (!arrived.empty()) doorstep_.onRequestBegun();
  if (arrived.size() < sizeof(int32_t)) return readMore(kHeaderBytes);
  const auto length = frameLength(arrived.data());
  const bool isTooLarge = length && doorstep_.isTimingClient() && *length > conversation_.largestFrame();
  if (length && !isTooLarge && mayBeRequest(arrived))
    return arrived.size() < *length ? readMore(*length) : beginJob(*length);
  if (!stream_.tls && beginsTls(arrived) && !mayBeRequest(arrived))
    return doorstep_.refuse("the client uses TLS, which is off");
  if (isTooLarge) return doorstep_.refuse("the message is too large for a client that has not logged in");
  doorstep_.refuse(length ? "the message has an unsupported opcode"
                          : "no message can have the length that this one announces");
}

void Connection::readMore(size_t frameBytes) {
  if (begin_ > 0) {
    std::copy(buffer_.data() + begin_, buffer_.data() + end_, buffer_.data());
    end_ -= std::exchange(begin_, 0);
  }
  // It grows with the bytes that arrive, not with the length that a frame announces.
  if (end_ == buffer_.size()) {
    const size_t larger = std::min(frameBytes, buffer_.size() * 4);
    if (conversation_.shedsFrame({buffer_.data(), end_}, larger)) {
      home_.transfers->release(*this);
      buffer_ = std::vector<char>(kLargestIdleBuffer);
      return dropFrame(frameBytes - std::exchange(end_, 0));
    }
    if (larger > kLargestIdleBuffer) home_.transfers->hold(*this, larger);
    buffer_.reserve(larger);
    buffer_.resize(larger);
  }
  if (end_ == 0 && buffer_.size() > kLargestIdleBuffer) buffer_ = std::vector<char>(kFirstBufferBytes);
  stream_.async_read_some(asio::buffer(buffer_.data() + end_, buffer_.size() - end_),
                          [self = shared_from_this()](error_code error, size_t bytes) {
                            if (error) return self->stream_.close();
                            self->end_ += bytes;
                            self->awaitRequest();
                          });
}

void Connection::dropFrame(size_t bytesLeft) {
  next_ = Conversation::Next::AwaitRequest;
  if (bytesLeft == 0) return sendReply();
  stream_.async_read_some(asio::buffer(buffer_, bytesLeft),
                          [self = shared_from_this(), bytesLeft](error_code error, size_t bytes) {
                            error ? self->stream_.close() : self->dropFrame(bytesLeft - bytes);
                          });
}

void Connection::beginJob(size_t frameBytes) {
  if (!stream_.socket.is_open()) return;
  frame_ = {buffer_.data() + begin_, frameBytes};
  begin_ += frameBytes;
  home_.transfers->release(*this);
  doorstep_.onRequestComplete();
  if (home_.idleFibers.empty()) {
    fiber_ = std::make_unique<Fiber>();
  } else {
    fiber_ = std::move(home_.idleFibers.back());
    home_.idleFibers.pop_back();
  }
  fiber_->assign(*this);
  runOnHome();
}

void Connection::run() noexcept {
  next_ = frame_.empty() ? conversation_.continueStream() : conversation_.answer(frame_);
}

void Connection::runOnHome() {
  onWorker_ = false;
  fiber_->resume() ? finishJob() : afterSuspension();
}

void Connection::runOnWorker() {
  onWorker_ = true;
  onWorkerSince_ = Instant::now();
  if (fiber_->resume()) {
    asio::post(home_.context, [this] { finishJob(); });
  } else if (parkUntil_) {
    asio::post(home_.context, [this] { afterSuspension(); });
  } else {
    asio::post(workers_, [this] { runOnWorker(); });
  }
}

void Connection::afterSuspension() {
  if (!self_) {
    self_ = shared_from_this();
    away_.emplace(home_.context.get_executor());
    watchForHangUp();
  }
  if (!parkUntil_) return asio::post(workers_, [this] { runOnWorker(); });
  if (const Instant until = *parkUntil_; until != Instant::never()) {
    timer_.expires_after(std::chrono::microseconds(std::min(until.microsSince(Instant::now()), kLongestParkMicros)));
    timer_.async_wait([self = self_](error_code cancelled) {
      if (!cancelled) self->wake();
    });
  }
  Sleep awake = Sleep::Awake;
  if (!sleep_.compare_exchange_strong(awake, Sleep::Parked)) asio::post(home_.context, [this] { runOnHome(); });
}

void Connection::moveToWorker() {
  const bool keepsWorker = onWorker_ && Instant::now().microsSince(onWorkerSince_) < kWorkerTurnMicros;
  keepsWorker ? courtesy_.giveWay() : fiber_->suspend();
}

void Connection::park(Instant deadline) {
  parkUntil_ = deadline;
  fiber_->suspend();
  parkUntil_.reset();
  sleep_.exchange(Sleep::Awake);
}

void Connection::wake() {
  if (sleep_.exchange(Sleep::Woken) == Sleep::Parked) asio::post(home_.context, [this] { runOnHome(); });
}

void Connection::watchForHangUp() {
  if (std::exchange(watchingSocket_, true)) return;
  stream_.socket.async_wait(Socket::wait_read, [self = shared_from_this()](error_code error) {
    self->watchingSocket_ = false;
    if (!self->self_ || error) return;
    error = self->stream_.peek();
    if (error == asio::error::would_block) return self->watchForHangUp();
    if (error) self->conversation_.interrupt(ErrorCode::ClientDisconnect);
  });
}

void Connection::finishJob() {
  const std::shared_ptr<Connection> self = std::move(self_);
  if (self) {
    away_.reset();
    timer_.cancel();
  }
  if (home_.idleFibers.size() < kMostIdleFibers) home_.idleFibers.push_back(std::move(fiber_));
  fiber_.reset();
  doorstep_.onAnswered();
  if (next_ == Conversation::Next::Close) return stream_.close();
  // Replies leave in a burst behind the requests that are ready, so that a busy client is woken once for them all.
  asio::post(home_.context, [self = shared_from_this()] { self->sendReply(); });
}

void Connection::sendReply() {
  const ReplyFrame& reply = conversation_.reply();
  if (reply.head.empty()) return afterReply();
  std::array<asio::const_buffer, 2> parts = {asio::buffer(reply.head), asio::buffer(reply.body)};
  error_code error;
  const size_t sent = reply.body.empty() ? stream_.writeAtOnce(parts[0], error) : stream_.writeAtOnce(parts, error);
  if (error && error != asio::error::would_block) return stream_.close();
  if (sent == reply.head.size() + reply.body.size()) return afterReply();
  parts[1] += sent - std::min(sent, parts[0].size());
  parts[0] += sent;
  if (const size_t held = buffer_.size() + conversation_.replyBytes(); held > 2 * kLargestIdleBuffer)
    home_.transfers->hold(*this, held);
  asio::async_write(stream_, parts, [self = shared_from_this()](error_code failure, size_t) {
    failure ? self->stream_.close() : self->afterReply();
  });
}

void Connection::afterReply() {
  home_.transfers->release(*this);
  conversation_.releaseReply();
  if (next_ == Conversation::Next::HandOver && stream_.socket.is_open())
    return conversation_.handOver(stream_.socket.release(), std::move(stream_.tls));
  // Going through the queue gives other connections their turn, and the client time to send before the next read.
  if (next_ == Conversation::Next::ContinueStream)
    return asio::post(home_.context, [self = shared_from_this()] { self->beginJob(0); });
  asio::post(home_.context, [self = shared_from_this()] { self->awaitRequest(); });
}

}  // namespace mayfly
