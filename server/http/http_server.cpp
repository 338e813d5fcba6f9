#include "server/http/http_server.hpp"

#include <pthread.h>

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http.hpp>
#include <boost/beast/websocket.hpp>
#include <list>
#include <thread>

#include "core/text.hpp"
#include "server/net/listening.hpp"
#include "tls/contexts.hpp"

namespace mayfly {

// Beast finds these two by their names. The socket is closed in any case when the session ends.
void beast_close_socket(Stream& stream) {
  Stream::Status ignored;
  std::ignore = stream.socket.close(ignored);
}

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

constexpr size_t kMostSessions = 256;
constexpr uint32_t kMostHeaderBytes = 16 * 1024;
constexpr size_t kMostBodyBytes = 64 * 1024;
constexpr std::chrono::milliseconds kFeedInterval(250);
constexpr std::chrono::milliseconds kAcceptRetryDelay(100);
constexpr size_t kThreadsPerCost = 2;

std::string unescaped(std::string_view text) {
  std::string plain;
  for (size_t at = 0; at < text.size(); ++at) {
    const auto byte = text[at] == '%' && at + 2 < text.size() ? fromHex(text.substr(at + 1, 2)) : std::nullopt;
    plain += byte ? byte->front() : text[at];
    if (text[at] == '+') plain.back() = ' ';
    if (byte) at += 2;
  }
  return plain;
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

struct Shared {
  HttpServer::Options options;
  HttpHandler& handler;
  asio::thread_pool cheap{kThreadsPerCost};
  asio::thread_pool dear{kThreadsPerCost};
};

class Session : public std::enable_shared_from_this<Session> {
 public:
  Session(Shared& shared, Stream::Socket socket)
      : shared_(shared),
        stream_(std::move(socket)),
        deadline_(stream_.get_executor()),
        pause_(stream_.get_executor()) {}

  // It ends by throwing, unless the client is done.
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

  // It has not sent a whole request yet, or waits for its next one.
  bool isIdle() const { return isIdle_; }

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

  awaitable<HttpResponse> answer(const HttpRequest& request) {
    const HttpHandler::Cost cost = shared_.handler.costOf(request);
    const std::function<HttpResponse()> work = [&] { return shared_.handler.answer(request); };
    if (cost == HttpHandler::Cost::None) co_return work();
    asio::thread_pool& pool = cost == HttpHandler::Cost::Low ? shared_.cheap : shared_.dear;
    co_return co_await asio::co_spawn(pool, call(work), use_awaitable);
  }

  // True if another request may follow.
  awaitable<bool> answerOne() {
    http::request_parser<http::string_body> parser;
    parser.header_limit(kMostHeaderBytes);
    parser.body_limit(kMostBodyBytes);
    Stream::Status fault;
    isIdle_ = true;
    co_await http::async_read(stream_, buffer_, parser, asio::redirect_error(use_awaitable, fault));
    isIdle_ = false;
    if (fault == http::error::end_of_stream || !stream_.socket.is_open()) co_return false;
    deadline_.cancel();
    const Received received = parser.release();
    HttpResponse response;
    if (fault) {
      const int tooLarge = fault == http::error::body_limit ? 413 : 431;
      response.status = fault == http::error::body_limit || fault == http::error::header_limit ? tooLarge : 400;
    } else {
      const HttpRequest request = toPlainRequest(received, stream_);
      response = co_await answer(request);
    }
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
    co_await http::async_write(stream_, reply, use_awaitable);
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
      co_await socket.async_write(asio::buffer(message), use_awaitable);
      deadline_.cancel();
      pause_.expires_after(kFeedInterval);
      co_await pause_.async_wait(use_awaitable);
    }
  }

  Shared& shared_;
  Stream stream_;
  boost::beast::flat_buffer buffer_{kMostHeaderBytes + kMostBodyBytes};
  std::optional<websocket::stream<Stream&, false>> webSocket_;
  asio::steady_timer deadline_;
  asio::steady_timer pause_;
  bool isIdle_ = true;
};

}  // namespace

class HttpServer::Loop {
 public:
  Loop(Options options, HttpHandler& handler) : shared_{std::move(options), handler} {
    uint16_t port = shared_.options.port;
    for (const std::string& address : shared_.options.addresses) {
      acceptors_.push_back(listenOn(context_, {asio::ip::make_address(address), port}, "--http-port"));
      port = acceptors_.back().local_endpoint().port();
    }
    url_ = fmt::format("http{}://{}/", shared_.options.tls != nullptr ? "s" : "",
                       reachableText(acceptors_.front().local_endpoint()));
    for (auto& acceptor : acceptors_) asio::co_spawn(context_, accept(acceptor), asio::detached);
    thread_ = std::thread([this] {
      pthread_setname_np(pthread_self(), "http");
      context_.run();
    });
  }
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;

  // NOLINTNEXTLINE(bugprone-exception-escape): a shutdown that cannot even be posted has to end the process
  ~Loop() {
    asio::post(context_, [this] {
      for (auto& acceptor : acceptors_) acceptor.close();
      for (const auto& session : sessions_) session->close();
    });
    thread_.join();
    shared_.cheap.join();
    shared_.dear.join();
  }

  const std::string& url() const { return url_; }

 private:
  awaitable<void> accept(asio::ip::tcp::acceptor& acceptor) {
    asio::steady_timer retry(context_);
    while (acceptor.is_open()) {
      Stream::Socket socket(context_);
      Stream::Status fault;
      co_await acceptor.async_accept(socket, asio::redirect_error(use_awaitable, fault));
      if (!acceptor.is_open()) break;
      if (fault) {
        retry.expires_after(kAcceptRetryDelay);
        co_await retry.async_wait(use_awaitable);
      } else if (makeRoom()) {
        start(std::move(socket));
      }
    }
  }

  // Idle connections must not keep a health check out.
  bool makeRoom() {
    if (sessions_.size() < kMostSessions) return true;
    const auto idle = std::ranges::find_if(sessions_, &Session::isIdle);
    if (idle == sessions_.end()) return false;
    (*idle)->close();
    sessions_.erase(idle);
    return true;
  }

  void start(Stream::Socket socket) {
    const auto session = sessions_.emplace_back(std::make_shared<Session>(shared_, std::move(socket)));
    asio::co_spawn(context_, session->run(), [this, session](const std::exception_ptr&) {
      session->close();
      sessions_.remove(session);
    });
  }

  asio::io_context context_{1};
  Shared shared_;
  std::list<asio::ip::tcp::acceptor> acceptors_;
  // Oldest first.
  std::list<std::shared_ptr<Session>> sessions_;
  std::string url_;
  std::thread thread_;
};

HttpServer::HttpServer(Options options, HttpHandler& handler)
    : loop_(std::make_unique<Loop>(std::move(options), handler)) {}
HttpServer::~HttpServer() = default;
std::string HttpServer::url() const { return loop_->url(); }

}  // namespace mayfly
