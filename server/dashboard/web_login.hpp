// WebLogin: which database user an HTTP request is from, by its password or else its certificate. Usable on any thread.
#pragma once

#include <mutex>

#include "auth/crypto.hpp"
#include "server/http/http.hpp"

namespace mayfly {

struct Node;

class WebLogin {
 public:
  explicit WebLogin(Node& node) : node_(node) {}

  // Whether logging it in may take a key derivation.
  bool isDear(const HttpRequest& request) const;
  // Throws AuthenticationFailed.
  void logIn(const HttpRequest& request, Client& client);

 private:
  std::shared_ptr<const User> checkPassword(const HttpRequest& request, const Directory& directory, AuthName& name);
  std::string fingerprintOf(const HttpRequest& request) const;

  Node& node_;
  const std::string secret_ = randomBytes(32);
  mutable std::mutex mutex_;
  // Every request has the password again. For a keyed hash of its header: the user's record that it was right for.
  std::map<std::string, Document> verified_;
};

}  // namespace mayfly
