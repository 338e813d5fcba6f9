#include "server/http/http_server.hpp"

#include <pthread.h>

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http.hpp>
#include <boost/beast/websocket.hpp>
#include <list>
#include <ranges>
#include <thread>

#include "core/percent_encoding.hpp"
#include "server/net/listener.hpp"
#include "server/process/descriptors.hpp"
#include "tls/contexts.hpp"

namespace mayfly {

// Beast finds these two by their names. The socket is closed in any case when the session ends.
void beast_close_socket(Stream& stream) { stream.close(); }

template <typename Then>
void async_teardown(boost::beast::role_type /*role*/, Stream& stream, Then&& then) {
  boost::asio::post(stream.get_executor(), [then = std::forward<Then>(then)]() mutable { then(Stream::Status()); });
}

namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
namespace websocket = boost::beast::websocket;
using asio::awaitable;
using asio::use_awaitable;
using Received = http::request<http::string_body>;
using Parser = http::request_parser<http::string_body>;

constexpr uint32_t kMostHeaderBytes = 16 * 1024;
constexpr size_t kMostBodyBytes = 64 * 1024;
// Of all sessions together.
constexpr size_t kMostUnsentBytes = size_t{64} << 20;
constexpr std::chrono::milliseconds kFeedInterval(250);
constexpr size_t kThreadsPerCost = 2;

std::string unescaped(std::string_view escaped) {
  std::string text(escaped);
  std::ranges::replace(text, '+', ' ');
  return percentDecoded(text);
}

int statusOf(Stream::Status fault) {
  if (fault == http::error::body_limit) return 413;
  return fault == http::error::header_limit || fault == http::error::buffer_overflow ? 431 : 400;
}

HttpRequest toPlainRequest(const Received& received, const Stream& stream) {
  const std::string_view target = received.target();
  HttpRequest request;
  request.method = received.method_string();
  request.path = target.substr(0, target.find('?'));
  for (std::string_view rest = target.substr(request.path.size()); !rest.empty();) {
    const std::string_view pair = rest.substr(1, rest.find('&', 1) - 1);
    const size_t equals = std::min(pair.find('='), pair.size());
    request.query.emplace(unescaped(pair.substr(0, equals)), unescaped(pair.substr(std::min(equals + 1, pair.size()))));
    rest.remove_prefix(1 + pair.size());
  }
  for (const auto& field : received)
    request.headers.emplace(boost::algorithm::to_lower_copy(std::string(field.name_string())), field.value());
  request.body = received.body();
  request.endpoints = {addressText(stream.socket.remote_endpoint()), addressText(stream.socket.local_endpoint())};
  request.usesTls = stream.tls != nullptr;
  if (stream.tls) request.certificate = stream.tls->peer();
  return request;
}

template <typename Result>
awaitable<Result> call(const std::function<Result()>& work) {
  co_return work();
}

class Session;

// The pools' threads read only `handler` and `isStopping`.
struct Shared {
  HttpServer::Options options;
  HttpHandler& handler;
  const size_t mostSessions = descriptorsForHttp();
  // Oldest first.
  std::list<std::shared_ptr<Session>> sessions;
  std::atomic<bool> isStopping{false};
  asio::thread_pool cheap{kThreadsPerCost};
  asio::thread_pool dear{kThreadsPerCost};
};

class Session : public std::enable_shared_from_this<Session> {
 public:
  // What it waits for.
  enum class State : uint8_t { Request, CheapAnswer, DearAnswer, Reader };

  Session(Shared& shared, Stream::Socket socket)
      : shared_(shared),
        stream_(std::move(socket)),
        deadline_(stream_.get_executor()),
        pause_(stream_.get_executor()) {}

  // It ends by throwing if the client leaves or is cut off.
  awaitable<void> run() {
    stream_.socket.non_blocking(true);
    stream_.socket.set_option(asio::ip::tcp::no_delay(true));
    limitTime();
    if (shared_.options.tls != nullptr) co_await shakeHands();
    for (bool goesOn = true; goesOn; limitTime()) goesOn = co_await answerOne();
  }

  void close() {
    beast_close_socket(stream_);
    deadline_.cancel();
    pause_.cancel();
  }

  State state() const { return state_; }

 private:
  void limitTime() {
    deadline_.expires_after(std::chrono::milliseconds(shared_.options.patienceMillis()));
    deadline_.async_wait([self = shared_from_this()](Stream::Status cancelled) {
      if (!cancelled) self->close();
    });
  }

  awaitable<void> shakeHands() {
    stream_.tls = shared_.options.tls->accept(stream_.socket.native_handle());
    return asio::async_initiate<decltype(use_awaitable), void(Stream::Status)>(
        [this](auto then) { stream_.shakeHands(std::move(then)); }, use_awaitable);
  }

  // Beast's own limit counts only what it has yet to parse, so headers that come in pieces could grow without end.
  awaitable<Stream::Status> readHeader(Parser& parser) {
    for (size_t room = kMostHeaderBytes - buffer_.size();;) {
      Stream::Status fault;
      buffer_.consume(parser.put(buffer_.data(), fault));
      if (fault != http::error::need_more) co_return fault;
      if (room == 0) co_return http::error::header_limit;
      const size_t bytes =
          co_await asio::async_read(stream_, buffer_.prepare(room), asio::transfer_at_least(1), use_awaitable);
      buffer_.commit(bytes);
      room -= bytes;
    }
  }

  // Each pool may keep a quarter of the sessions waiting, so there is always one that can make room.
  awaitable<HttpResponse> answer(const HttpRequest& request) {
    const HttpHandler::Cost cost = shared_.handler.costOf(request);
    if (cost == HttpHandler::Cost::None) co_return shared_.handler.answer(request);
    const bool isCheap = cost == HttpHandler::Cost::Low;
    const State waiting = isCheap ? State::CheapAnswer : State::DearAnswer;
    const HttpResponse busy{503, "application/json", R"({"error":"The server is too busy for this request"})"};
    if (static_cast<size_t>(std::ranges::count(shared_.sessions, waiting, &Session::state)) >= shared_.mostSessions / 4)
      co_return busy;
    state_ = waiting;
    const std::function<HttpResponse()> work = [&] {
      return shared_.isStopping ? busy : shared_.handler.answer(request);
    };
    co_return co_await asio::co_spawn(isCheap ? shared_.cheap : shared_.dear, call(work), use_awaitable);
  }

  // Notes what is about to be written, and closes the oldest sessions whose readers hold up too much beside it.
  void holdUnsent(size_t bytes) {
    unsentBytes_ = 0;
    size_t total = bytes;
    for (const auto& other : std::views::reverse(shared_.sessions)) {
      total += other->unsentBytes_;
      if (other->unsentBytes_ > 0 && total > kMostUnsentBytes) other->close();
    }
    unsentBytes_ = bytes;
  }

  // Closing a socket with unread bytes resets the connection, and the client might never see the refusal.
  awaitable<void> awaitHangUp() {
    stream_.socket.shutdown(Stream::Socket::shutdown_send);
    buffer_.clear();
    for (Stream::Status ended; !ended;) {
      co_await stream_.socket.async_read_some(buffer_.prepare(kMostHeaderBytes),
                                              asio::redirect_error(use_awaitable, ended));
    }
  }

  // True if another request may follow.
  awaitable<bool> answerOne() {
    Parser parser;
    parser.header_limit(kMostHeaderBytes);
    parser.body_limit(kMostBodyBytes);
    Stream::Status fault = co_await readHeader(parser);
    if (!fault && !parser.is_done())
      co_await http::async_read(stream_, buffer_, parser, asio::redirect_error(use_awaitable, fault));
    if (!stream_.socket.is_open()) co_return false;
    deadline_.cancel();
    const Received received = parser.release();
    HttpResponse response{statusOf(fault)};
    if (!fault) {
      const HttpRequest request = toPlainRequest(received, stream_);
      response = co_await answer(request);
    }
    state_ = State::Reader;
    limitTime();
    if (response.feed) {
      co_await sendFeed(received, response.feed);
      co_return false;
    }
    http::response<http::string_body> reply(static_cast<http::status>(response.status), 11, std::move(response.body));
    if (!response.contentType.empty()) reply.set(http::field::content_type, response.contentType);
    for (const auto& [name, value] : response.headers) reply.set(name, value);
    reply.keep_alive(!fault && received.keep_alive());
    reply.prepare_payload();
    if (received.method() == http::verb::head) reply.body().clear();
    holdUnsent(reply.body().size());
    co_await http::async_write(stream_, reply, use_awaitable);
    unsentBytes_ = 0;
    state_ = State::Request;
    if (fault) co_await awaitHangUp();
    co_return reply.keep_alive();
  }

  // One message is under way at most, and the next says what has happened since. So a slow reader is sampled.
  awaitable<void> sendFeed(const Received& upgrade, const std::function<std::string()>& feed) {
    auto& socket = webSocket_.emplace(stream_);
    socket.read_message_max(kMostHeaderBytes);
    socket.auto_fragment(false);
    co_await socket.async_accept(upgrade, use_awaitable);
    // The client has nothing to say, but reading is what answers its pings and sees it leave.
    socket.async_read(buffer_, [self = shared_from_this()](Stream::Status, size_t) { self->close(); });
    while (stream_.socket.is_open()) {
      const std::string message = co_await asio::co_spawn(shared_.cheap, call(feed), use_awaitable);
      if (message.empty()) break;
      limitTime();
      holdUnsent(message.size());
      co_await socket.async_write(asio::buffer(message), use_awaitable);
      unsentBytes_ = 0;
      deadline_.cancel();
      pause_.expires_after(kFeedInterval);
      co_await pause_.async_wait(use_awaitable);
    }
  }

  Shared& shared_;
  Stream stream_;
  // Its bound is also that of a chunked body's trailer. Beast would throw on this thread at a field of 64 KiB.
  boost::beast::flat_buffer buffer_{kMostHeaderBytes};
  std::optional<websocket::stream<Stream&, false>> webSocket_;
  asio::steady_timer deadline_;
  asio::steady_timer pause_;
  State state_ = State::Request;
  size_t unsentBytes_ = 0;
};

}  // namespace

class HttpServer::Loop {
 public:
  Loop(Options options, HttpHandler& handler) : shared_{std::move(options), handler} {
    uint16_t port = shared_.options.port;
    for (const std::string& address : shared_.options.addresses) {
      auto acceptor = listenOn(context_, {asio::ip::make_address(address), port}, "--http-port");
      port = acceptor.local_endpoint().port();
      if (url_.empty())
        url_ = fmt::format("http{}://{}/", shared_.options.tls != nullptr ? "s" : "",
                           reachableText(acceptor.local_endpoint()));
      listeners_.emplace_back(std::move(acceptor));
    }
    for (Listener& listener : listeners_) {
      listener.start({.nextContext = [this]() -> asio::io_context& { return context_; },
                      .admit = [this](Stream::Socket socket) { admit(std::move(socket)); }});
    }
    thread_ = std::thread([this] {
      pthread_setname_np(pthread_self(), "http");
      context_.run();
    });
  }
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;

  // NOLINTNEXTLINE(bugprone-exception-escape): a shutdown that cannot even be posted has to end the process
  ~Loop() {
    shared_.isStopping = true;
    asio::post(context_, [this] {
      for (Listener& listener : listeners_) listener.close();
      for (const auto& session : shared_.sessions) session->close();
    });
    thread_.join();
    shared_.cheap.join();
    shared_.dear.join();
  }

  const std::string& url() const { return url_; }

 private:
  // Neither idle connections nor feeds may keep a health check out.
  void makeRoom() {
    auto& sessions = shared_.sessions;
    auto leaver = std::ranges::find(sessions, Session::State::Request, &Session::state);
    if (leaver == sessions.end()) leaver = std::ranges::find(sessions, Session::State::Reader, &Session::state);
    (*leaver)->close();
    sessions.erase(leaver);
  }

  void admit(Stream::Socket socket) {
    if (shared_.sessions.size() >= shared_.mostSessions) makeRoom();
    const auto session = shared_.sessions.emplace_back(std::make_shared<Session>(shared_, std::move(socket)));
    asio::co_spawn(context_, session->run(), [this, session](const std::exception_ptr&) {
      session->close();
      shared_.sessions.remove(session);
    });
  }

  asio::io_context context_{1};
  Shared shared_;
  std::list<Listener> listeners_;
  std::string url_;
  std::thread thread_;
};

HttpServer::HttpServer(Options options, HttpHandler& handler)
    : loop_(std::make_unique<Loop>(std::move(options), handler)) {}
HttpServer::~HttpServer() = default;
std::string HttpServer::url() const { return loop_->url(); }

}  // namespace mayfly
