// Doorstep: a connection until its client has proved itself. It finds out whether the client speaks TLS, shakes hands,
// and limits the time that a stranger may take. Belongs to the connection's I/O thread.
#pragma once

#include <boost/asio/steady_timer.hpp>
#include <functional>

#include "server/conversation.hpp"
#include "tls/stream.hpp"

namespace mayfly {

// A handshake record of TLS 1.x. As the length of a first frame, that would be over 64 kB.
bool beginsTls(std::string_view start);

class Doorstep {
 public:
  Doorstep(const Node& node, Stream& stream, Conversation& conversation)
      : node_(node), stream_(stream), conversation_(conversation), timer_(stream.get_executor()) {}

  // Calls `onReady` once frames can be read, unless it closes the stream first. `owner` keeps this object alive.
  void receive(const std::shared_ptr<void>& owner, std::function<void()> onReady);
  // Closes the stream, and gives the cause to the log and the audit file.
  void refuse(std::string_view cause);

  bool isTimingClient() const { return wait_ != Wait::None; }
  // The time for a request runs from its first byte, however slowly the others come.
  void onRequestBegun() {
    if (wait_ == Wait::ForNext) limitWait(Wait::ForRest);
  }
  void onRequestComplete() { limitWait(Wait::None); }
  void onAnswered() {
    if (conversation_.isStranger()) limitWait(Wait::ForNext);
  }

 private:
  enum class Wait : uint8_t { None, ForRest, ForNext };

  void awaitFirstBytes();
  void chooseProtocol();
  void shakeHands();
  void letIn();
  void limitWait(Wait wait);

  const Node& node_;
  Stream& stream_;
  Conversation& conversation_;
  std::weak_ptr<void> owner_;
  std::function<void()> onReady_;
  boost::asio::steady_timer timer_;
  Wait wait_ = Wait::None;
};

}  // namespace mayfly
