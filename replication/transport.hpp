// Transport: the replication thread, and its connections to other members.
//
// A member dials each peer's client port twice, once for each lane, logs in, and greets it with a command. From then on
// the connection carries counted frames one way, from the dialler. Frames may be lost, but only whole.
//
// Invariant: bulk data never stands in front of a heartbeat or a vote, since the lanes share no socket or buffer.
//
// post(), adopt() and ask() are for any thread. The rest, and every callback, belong to its own.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "core/clock.hpp"
#include "core/document.hpp"

namespace mayfly {

class TlsContexts;
class TlsSession;

enum class Lane : uint8_t { Control, Bulk };

struct Answer {
  // Null if there was none.
  Document reply;
  // Empty if the reply says `ok`.
  std::string failure;
  // It failed over a certificate or a key, so trying again at once would only fill the logs.
  bool isDistrust = false;
};

class Transport {
 public:
  class Listener {
   public:
    virtual Document greetingFor(const std::string& peer) = 0;
    virtual void onDialled(const std::string& peer, const Answer& answer) = 0;
    // Throws to have the connection closed.
    virtual void onFrame(const std::string& peer, std::string_view frame) = 0;
    // A connection that was working has ended. `cause` is empty if the peer has closed it.
    virtual void onBroken(const std::string& peer, std::string_view cause) = 0;
    virtual void onTimer() = 0;

   protected:
    ~Listener() = default;
  };

  // Given the answer to its last command, or at first an empty one, it returns the next: null once it has logged in.
  // Throws an Error to give up.
  using Dialogue = std::function<Document(const Answer&)>;
  // What each connection that it dials begins with. Either may be absent.
  struct Credentials {
    const TlsContexts* tls = nullptr;
    std::function<Dialogue()> logIn;
  };

  // Without a listener it can only ask.
  explicit Transport(Credentials credentials, Listener* listener = nullptr);
  Transport(const Transport&) = delete;
  Transport& operator=(const Transport&) = delete;
  ~Transport();

  // Until then, its owner's thread stands in for its own.
  void start();
  // Waits for the thread, and runs no further callback.
  void stop();

  void post(std::function<void()> work);
  // Takes over the socket of a peer whose greeting has been accepted.
  void adopt(int socket, std::shared_ptr<TlsSession> tls, std::string peer);
  // Runs a command, which has its `$db`, on a connection of its own.
  void ask(std::string member, Document command, int64_t timeoutMillis, std::function<void(Answer)> then);

  // Runs long work on a second thread. The work is destroyed there too.
  void runAside(std::function<void()> work);
  // Calls onTimer() no later than this.
  void wakeBy(Instant time);
  // Where to add frames, which are sent when the present callback ends. Null while the peer cannot be reached or is
  // too far behind.
  std::string* outbox(const std::string& peer, Lane lane);
  // Adds these to an outbox that has just been taken, without copying them.
  void attach(const std::string& peer, Lane lane, std::shared_ptr<const std::string> bytes);

 private:
  class Loop;
  std::unique_ptr<Loop> loop_;
};

}  // namespace mayfly
