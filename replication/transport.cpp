#include "replication/transport.hpp"

#include <netinet/tcp.h>
#include <pthread.h>

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/asio/write.hpp>
#include <deque>
#include <map>
#include <thread>
#include <tuple>

#include "replication/exchange.hpp"
#include "replication/format/bytes.hpp"

namespace mayfly {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;

// A dial that runs out of time is given twice as long, or a member that is too busy would never be reached.
constexpr int64_t kFirstDialMillis = 2000;
constexpr int64_t kLongestDialMillis = 8000;
constexpr int64_t kRedialMillis = 50;
constexpr int64_t kDistrustMillis = 1000;
// The kernel gives up on a connection whose bytes have gone unacknowledged for this long, and it is dialled again.
constexpr int kDeadLinkMillis = 3000;
constexpr size_t kMostQueuedBytes = size_t{16} << 20;
// A string grows by doubling, so one long queue would hold up to twice what the memory budget allows for it.
constexpr size_t kLargestGrowingQueue = size_t{256} << 10;
constexpr size_t kFirstBufferBytes = size_t{64} << 10;
constexpr size_t kLargestIdleBuffer = size_t{2} << 20;

void tune(Stream::Socket& socket) {
  error_code gone;
  std::ignore = socket.set_option(tcp::no_delay(true), gone);
  std::ignore = socket.non_blocking(true, gone);
  setsockopt(socket.native_handle(), IPPROTO_TCP, TCP_USER_TIMEOUT, &kDeadLinkMillis, sizeof kDeadLinkMillis);
}

void emptyBuffer(std::string& buffer) {
  buffer.clear();
  if (buffer.capacity() > kLargestIdleBuffer) buffer.shrink_to_fit();
}

}  // namespace

class Transport::Loop {
 public:
  Loop(Credentials credentials, Listener* listener) : credentials_(std::move(credentials)), listener_(listener) {}

  void start() {
    flush();
    thread_ = std::thread([this] {
      pthread_setname_np(pthread_self(), "replication");
      const auto keepRunning = asio::make_work_guard(context_);
      context_.run();
    });
  }

  void stop() {
    context_.stop();
    if (thread_.joinable()) thread_.join();
    if (aside_) aside_->join();
  }

  void post(std::function<void()> work) {
    asio::post(context_, [this, work = std::move(work)] {
      work();
      flush();
    });
  }

  void runAside(std::function<void()> work) {
    if (!aside_) aside_.emplace(1);
    asio::post(*aside_, std::move(work));
  }

  void exchange(const std::string& member, const Document& command, int64_t timeoutMillis, AfterExchange then) {
    startExchange(context_, credentials_, member, command, timeoutMillis,
                  [this, then = std::move(then)](Answer answer, Stream stream) {
                    then(std::move(answer), std::move(stream));
                    flush();
                  });
  }

  void wakeBy(Instant time) {
    if (time >= timerDue_) return;
    timerDue_ = time;
    timer_.expires_after(std::chrono::microseconds(time.microsSince(Instant::now())));
    timer_.async_wait([this](error_code replaced) {
      if (replaced) return;
      timerDue_ = Instant::never();
      listener_->onTimer();
      flush();
    });
  }

  std::string* outbox(const std::string& peer, Lane lane) {
    Link& link = links_[peer][static_cast<size_t>(lane)];
    if (!link.wire && !link.isDialling) {
      if (Instant::now() < link.redialAt) return nullptr;
      dial(peer, link);
    }
    if (link.queued.size() + link.sealedBytes > kMostQueuedBytes) return nullptr;
    if (link.queued.size() > kLargestGrowingQueue) seal(link);
    if (std::ranges::find(touched_, &link) == touched_.end()) touched_.push_back(&link);
    return &link.queued;
  }

  void attach(const std::string& peer, Lane lane, std::shared_ptr<const std::string> bytes) {
    Link& link = links_[peer][static_cast<size_t>(lane)];
    seal(link);
    link.sealedBytes += bytes->size();
    link.sealed.push_back(std::move(bytes));
  }

  void adopt(int descriptor, std::shared_ptr<TlsSession> tls, const std::string& peer) {
    auto inlet =
        std::make_shared<Inlet>(Inlet{Stream(Stream::Socket(context_, tcp::v4(), descriptor), std::move(tls)), peer});
    // It is evidently running.
    for (Link& link : links_[peer]) link.redialAt = {};
    read(std::move(inlet));
  }

 private:
  struct Wire {
    Stream stream;
    std::string peer;
    bool isSending = false;
  };
  struct Link {
    std::shared_ptr<Wire> wire;
    // What is to be sent: first these, which no longer change, and then `queued`.
    std::deque<std::shared_ptr<const std::string>> sealed;
    size_t sealedBytes = 0;
    std::string queued;
    bool isDialling = false;
    Instant redialAt;
    int64_t dialMillis = kFirstDialMillis;
  };
  struct Inlet {
    Stream stream;
    std::string peer;
    std::string buffer = std::string(kFirstBufferBytes, '\0');
    size_t filled = 0;
  };

  void dial(const std::string& peer, Link& link) {
    link.isDialling = true;
    const Instant deadline = Instant::now().plusMillis(link.dialMillis);
    const auto conclude = [this, peer, &link, deadline](const Answer& answer, Stream stream) {
      link.isDialling = false;
      link.dialMillis =
          Instant::now() >= deadline ? std::min(2 * link.dialMillis, kLongestDialMillis) : kFirstDialMillis;
      if (answer.failure.empty()) {
        open(link, std::make_shared<Wire>(Wire{std::move(stream), peer}));
      } else {
        dropQueue(link);
        link.redialAt = Instant::now().plusMillis(answer.isDistrust ? kDistrustMillis : kRedialMillis);
      }
      listener_->onDialled(peer, answer);
    };
    exchange(peer, listener_->greetingFor(peer), link.dialMillis, conclude);
  }

  void open(Link& link, const std::shared_ptr<Wire>& wire) {
    tune(wire->stream.socket);
    link.wire = wire;
    touched_.push_back(&link);
    // The peer sends nothing this way, so the socket turns readable only as it ends.
    wire->stream.socket.async_wait(tcp::socket::wait_read, [this, &link, wire](error_code) { close(link, wire); });
  }

  void close(Link& link, const std::shared_ptr<Wire>& wire) {
    if (link.wire != wire) return;
    wire->stream.close();
    link.wire.reset();
    dropQueue(link);
    listener_->onBroken(wire->peer, {});
    flush();
  }

  void flush() {
    while (!touched_.empty()) {
      Link& link = *touched_.back();
      touched_.pop_back();
      send(link);
    }
  }

  static void seal(Link& link) {
    link.sealedBytes += link.queued.size();
    link.sealed.push_back(std::make_shared<const std::string>(std::exchange(link.queued, {})));
  }

  static void dropQueue(Link& link) {
    link.sealed.clear();
    link.sealedBytes = 0;
    emptyBuffer(link.queued);
  }

  void send(Link& link) {
    if (!link.wire || link.wire->isSending) return;
    if (link.sealed.empty()) {
      error_code error;
      const size_t sent = link.queued.empty() ? 0 : link.wire->stream.writeAtOnce(asio::buffer(link.queued), error);
      if (sent == link.queued.size()) return emptyBuffer(link.queued);
      link.queued.erase(0, sent);
      seal(link);
    }
    link.wire->isSending = true;
    asio::async_write(link.wire->stream, asio::buffer(*link.sealed.front()),
                      [this, &link, wire = link.wire, bytes = link.sealed.front()](error_code failure, size_t) {
                        if (failure || link.wire != wire) return close(link, wire);
                        wire->isSending = false;
                        link.sealedBytes -= bytes->size();
                        link.sealed.pop_front();
                        send(link);
                      });
  }

  void read(std::shared_ptr<Inlet> inlet) {
    Inlet& in = *inlet;
    in.stream.async_read_some(asio::buffer(in.buffer) + in.filled,
                              [this, inlet = std::move(inlet)](error_code error, size_t bytes) {
                                inlet->filled += bytes;
                                if (error) {
                                  listener_->onBroken(inlet->peer, {});
                                } else if (deliverFrames(*inlet)) {
                                  read(inlet);
                                }
                                flush();
                              });
  }

  bool deliverFrames(Inlet& in) {
    std::string_view rest(in.buffer.data(), in.filled);
    const auto frameBytes = [&] { return sizeof(uint32_t) + load<uint32_t>(rest.data()); };
    try {
      for (; rest.size() >= sizeof(uint32_t) && rest.size() >= frameBytes(); rest.remove_prefix(frameBytes()))
        listener_->onFrame(in.peer, ByteReader(rest).text());
    } catch (const Error& error) {
      listener_->onBroken(in.peer, error.message());
      return false;
    }
    // The buffer grows with the bytes that arrive, not with the length that a frame announces.
    if (rest.size() == in.buffer.size()) {
      in.buffer.resize(std::min(frameBytes(), 4 * in.buffer.size()));
      return true;
    }
    if (rest.size() < in.filled) std::ranges::copy(rest, in.buffer.begin());
    in.filled = rest.size();
    if (rest.empty() && in.buffer.size() > kLargestIdleBuffer) in.buffer = std::string(kFirstBufferBytes, '\0');
    return true;
  }

  const Credentials credentials_;
  Listener* listener_;
  asio::io_context context_{1};
  asio::steady_timer timer_{context_};
  Instant timerDue_ = Instant::never();
  std::map<std::string, std::array<Link, 2>> links_;
  // Those that may have frames to send.
  std::vector<Link*> touched_;
  std::optional<asio::thread_pool> aside_;
  std::thread thread_;
};

Transport::Transport(Credentials credentials, Listener* listener)
    : loop_(std::make_unique<Loop>(std::move(credentials), listener)) {}
Transport::~Transport() { stop(); }
void Transport::start() { loop_->start(); }
void Transport::stop() { loop_->stop(); }
void Transport::post(std::function<void()> work) { loop_->post(std::move(work)); }
void Transport::runAside(std::function<void()> work) { loop_->runAside(std::move(work)); }
void Transport::wakeBy(Instant time) { loop_->wakeBy(time); }
std::string* Transport::outbox(const std::string& peer, Lane lane) { return loop_->outbox(peer, lane); }

void Transport::attach(const std::string& peer, Lane lane, std::shared_ptr<const std::string> bytes) {
  loop_->attach(peer, lane, std::move(bytes));
}

void Transport::adopt(int socket, std::shared_ptr<TlsSession> tls, std::string peer) {
  post([this, socket, tls = std::move(tls), peer = std::move(peer)] { loop_->adopt(socket, tls, peer); });
}

void Transport::ask(std::string member, Document command, int64_t timeoutMillis, std::function<void(Answer)> then) {
  post([this, member = std::move(member), command = std::move(command), timeoutMillis, then = std::move(then)] {
    loop_->exchange(member, command, timeoutMillis, [then](Answer answer, const Stream&) { then(std::move(answer)); });
  });
}

}  // namespace mayfly
