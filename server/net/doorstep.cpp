#include "server/net/doorstep.hpp"

#include "server/node.hpp"
#include "server/security/security.hpp"

namespace mayfly {
namespace {

namespace asio = boost::asio;
using boost::system::error_code;

// Drivers monitor a server without logging in, so a stranger may rest this many times longer than a request may take.
constexpr int64_t kRestPerRequest = 30;

}  // namespace

bool beginsTls(std::string_view start) {
  return std::string_view("\x16\x03").starts_with(start.substr(0, 2)) && (start.size() < 3 || start[2] != 0);
}

void Doorstep::receive(const std::shared_ptr<void>& owner, std::function<void()> onReady) {
  owner_ = owner;
  onReady_ = std::move(onReady);
  const bool offersTls = node_.security.tls() != nullptr;
  if (offersTls || conversation_.isStranger()) limitWait(Wait::ForRest);
  offersTls ? awaitFirstBytes() : letIn();
}

void Doorstep::refuse(std::string_view cause) {
  conversation_.noteRefusal(cause);
  stream_.close();
}

void Doorstep::awaitFirstBytes() {
  stream_.socket.async_wait(Stream::Socket::wait_read, [this, owner = owner_.lock()](error_code) { chooseProtocol(); });
}

void Doorstep::chooseProtocol() {
  char first[3];
  error_code error;
  const size_t bytes = stream_.socket.receive(asio::buffer(first), Stream::Socket::message_peek, error);
  if (error) return error == asio::error::would_block ? awaitFirstBytes() : stream_.close();
  if (beginsTls({first, bytes})) return shakeHands();
  if (node_.security.tls()->mode() == TlsContexts::Mode::Require) return refuse("the client does not use TLS");
  letIn();
}

void Doorstep::shakeHands() {
  stream_.tls = node_.security.tls()->accept(stream_.socket.native_handle());
  stream_.shakeHands([this, owner = owner_.lock()](error_code error) {
    if (error) return stream_.hasTlsFailed() ? refuse(stream_.describe(error)) : stream_.close();
    conversation_.noteCertificate(stream_.tls->peer());
    letIn();
  });
}

void Doorstep::letIn() {
  if (!conversation_.isStranger()) limitWait(Wait::None);
  onReady_();
}

void Doorstep::limitWait(Wait wait) {
  if (std::exchange(wait_, wait) == wait) return;
  if (wait == Wait::None) return void(timer_.cancel());
  const int64_t millis = node_.parameters.preAuthTimeoutMillis * (wait == Wait::ForNext ? kRestPerRequest : 1);
  timer_.expires_after(std::chrono::milliseconds(millis));
  timer_.async_wait([this, owner = owner_, wait](error_code cancelled) {
    if (!cancelled && !owner.expired() && wait_ == wait) refuse("the client took too long before logging in");
  });
}

}  // namespace mayfly
