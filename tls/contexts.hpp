// TlsContexts: this process's certificates and whom it trusts, for the connections that it accepts and those that it
// dials. Usable on any thread. A session keeps the certificates that it began with.
#pragma once

#include <mutex>

#include "tls/session.hpp"

namespace mayfly {

class TlsContexts {
 public:
  // Under Allow it accepts both kinds and dials without TLS; under Prefer it dials with it.
  enum class Mode : uint8_t { Allow, Prefer, Require };

  struct Identity {
    std::string file;
    std::string password;
  };
  struct Options {
    Mode mode = Mode::Require;
    Identity accepting;
    Identity dialling;
    // Whom to trust in each direction. If empty, clients are asked for no certificate, and servers are judged by the
    // system's authorities.
    std::string clientAuthorities;
    std::string serverAuthorities;
    std::string revocations;
    bool allowsMissingCertificates = false;
    bool allowsInvalidCertificates = false;
    bool allowsInvalidHostnames = false;
    bool allowsVersion12 = true;
    bool allowsVersion13 = true;
  };

  // Both read the files, and throw an Error that names the one at fault. A failed rotation changes nothing.
  explicit TlsContexts(Options options);
  void rotate();

  Mode mode() const { return options_.mode; }
  // Whom it shows itself to be when it dials.
  Subject subject() const;
  std::shared_ptr<TlsSession> accept(int socket) const;
  // The server's certificate must name `host`.
  std::shared_ptr<TlsSession> dial(int socket, const std::string& host) const;

 private:
  struct Loaded;
  std::shared_ptr<const Loaded> loaded() const;

  const Options options_;
  mutable std::mutex mutex_;
  std::shared_ptr<const Loaded> loaded_;
};

}  // namespace mayfly
