// HttpServer: HTTP/1.1 and WebSockets, on Beast. It shares no thread with the database, so it answers during a flood.
// Whatever a client does slowly is cut off, and never waited for by another. Its owner's thread calls it.
#pragma once

#include <memory>

#include "server/http/http.hpp"

namespace mayfly {

class TlsContexts;

class HttpServer {
 public:
  struct Options {
    // IP addresses.
    std::vector<std::string> addresses;
    uint16_t port = 0;
    // Null for plain HTTP.
    const TlsContexts* tls = nullptr;
    // For a request to arrive, and for a response or a message to leave.
    std::function<int64_t()> patienceMillis;
  };

  // Serves until it is destroyed. Throws std::runtime_error, with a message for the user, if it cannot listen.
  HttpServer(Options options, HttpHandler& handler);
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;
  ~HttpServer();

  // For a browser on this machine.
  std::string url() const;

 private:
  class Loop;
  std::unique_ptr<Loop> loop_;
};

}  // namespace mayfly
