// Client: one connection as commands see it. Clients: all of them, for `$currentOp` and `killOp`.
// A client's own requests run one at a time; other threads reach it through Clients::forEach.
#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_set>

#include "auth/directory.hpp"
#include "core/document.hpp"
#include "core/operation.hpp"
#include "tls/session.hpp"

namespace mayfly {

// Each "host:port".
struct Endpoints {
  std::string remote;
  std::string local;
};

// The command that a client is running. It views the request.
struct Activity {
  Operation* operation;
  int32_t id;
  DocView command;
  std::string_view database;
  std::optional<SessionId> session;
  // Reads stop when their client hangs up; writes go on.
  bool endsOnDisconnect;
};

struct LoginAttempt;

// What a connection keeps from one login command to the next.
struct LoginState {
  // What it showed in the TLS handshake.
  Subject certificate;
  std::shared_ptr<LoginAttempt> attempt;
  // Where its user was last looked up.
  Directory directory;
};

class Clients;

class Client {
 public:
  Client(Clients& all, Endpoints endpoints);
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  ~Client();

  int32_t id() const { return id_; }
  const Endpoints& endpoints() const { return endpoints_; }
  // What the driver said of itself in its first `hello`. Null before that.
  const Document& metadata() const { return metadata_; }
  std::string_view appName() const;
  void setMetadata(DocView metadata);
  // Null unless it has logged in.
  const std::shared_ptr<const User>& user() const { return user_; }
  void setUser(std::shared_ptr<const User> user);

  // Shows a command as running for as long as it lives.
  class Busy {
   public:
    Busy(Client& client, const Activity& activity);
    Busy(const Busy&) = delete;
    Busy& operator=(const Busy&) = delete;
    ~Busy();

   private:
    Client& client_;
  };

  // From any thread. The connection is ending, so it holds for later commands too.
  void interrupt(ErrorCode reason);

  // Set once it has turned out to be another member. Replication takes the connection over after the reply.
  std::optional<std::string> peerName;
  LoginState login;
  // It stands for an HTTP request, whose commands are left out of the figures that it shows.
  bool isVisitor = false;

 private:
  friend Clients;

  void applyInterruption();

  Clients& all_;
  const Endpoints endpoints_;
  const int32_t id_;
  std::mutex mutex_;
  Document metadata_;
  std::shared_ptr<const User> user_;
  std::optional<Activity> activity_;
  ErrorCode interruption_ = ErrorCode::Ok;
};

class Clients {
 public:
  size_t count() const;
  int32_t totalCreated() const { return lastClientId_.load(); }
  int32_t newOperationId() { return static_cast<int32_t>(++lastOperationId_ & 0x7fffffff); }
  // `visit` runs under locks: it must not tick. The activity is null for an idle client.
  void forEach(const std::function<void(const Client&, const Activity*)>& visit);

 private:
  friend Client;

  mutable std::mutex mutex_;
  std::unordered_set<Client*> clients_;
  std::atomic<int32_t> lastClientId_{0};
  std::atomic<uint32_t> lastOperationId_{0};
};

}  // namespace mayfly
