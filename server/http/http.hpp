// A request and its response, as plain values, and whoever makes the one from the other.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "server/state/clients.hpp"

namespace mayfly {

struct HttpRequest {
  std::string method;
  // Without the query.
  std::string path;
  std::map<std::string, std::string, std::less<>> query;
  // By their names in lower case.
  std::map<std::string, std::string, std::less<>> headers;
  std::string body;
  Endpoints endpoints;
  Subject certificate;
  bool usesTls = false;

  // Both are empty if it has none.
  std::string_view parameter(std::string_view name) const { return valueIn(query, name); }
  std::string_view header(std::string_view name) const { return valueIn(headers, name); }

 private:
  static std::string_view valueIn(const std::map<std::string, std::string, std::less<>>& values,
                                  std::string_view name) {
    const auto found = values.find(name);
    return found != values.end() ? std::string_view(found->second) : "";
  }
};

struct HttpResponse {
  int status = 200;
  std::string contentType;
  std::string body;
  std::vector<std::pair<std::string, std::string>> headers;
  // Set to turn the connection into a WebSocket. It gives each message in turn, and an empty one to end.
  std::function<std::string()> feed;
};

class HttpHandler {
 public:
  // Each has threads of its own, so that dear requests never hold up cheap ones.
  enum class Cost : uint8_t { None, Low, High };

  // On the HTTP thread, as is answer() for what costs nothing.
  virtual Cost costOf(const HttpRequest& request) = 0;
  // Does not throw.
  virtual HttpResponse answer(const HttpRequest& request) = 0;

 protected:
  ~HttpHandler() = default;
};

}  // namespace mayfly
