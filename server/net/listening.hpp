// Listening sockets and their addresses, for the database and for HTTP. Usable on any thread.
#pragma once

#include <fmt/core.h>

#include <boost/asio/ip/v6_only.hpp>

#include "tls/stream.hpp"

namespace mayfly {

inline std::string addressText(const boost::asio::ip::tcp::endpoint& endpoint) {
  const std::string host = endpoint.address().to_string();
  return endpoint.address().is_v6() ? fmt::format("[{}]:{}", host, endpoint.port())
                                    : fmt::format("{}:{}", host, endpoint.port());
}

// As a client on this machine can reach it.
inline std::string reachableText(boost::asio::ip::tcp::endpoint endpoint) {
  if (endpoint.address().is_unspecified())
    endpoint.address(boost::asio::ip::make_address(endpoint.address().is_v6() ? "::1" : "127.0.0.1"));
  return addressText(endpoint);
}

// Its message is for the user.
struct ListeningError : std::runtime_error {
  ListeningError(const std::string& message, boost::system::error_code why) : runtime_error(message), cause(why) {}
  boost::system::error_code cause;
};

// `flag` is the one that chooses the port.
inline boost::asio::ip::tcp::acceptor listenOn(boost::asio::io_context& context,
                                               const boost::asio::ip::tcp::endpoint& endpoint, std::string_view flag) {
  using Acceptor = boost::asio::ip::tcp::acceptor;
  try {
    Acceptor acceptor(context, endpoint.protocol());
    acceptor.set_option(Acceptor::reuse_address(true));
    if (endpoint.address().is_v6()) acceptor.set_option(boost::asio::ip::v6_only(true));
    acceptor.bind(endpoint);
    acceptor.listen();
    return acceptor;
  } catch (const boost::system::system_error& error) {
    std::string message = fmt::format("Cannot listen on {}: {}", addressText(endpoint), error.code().message());
    if (error.code() == boost::asio::error::address_in_use)
      message += fmt::format(". Stop the program that uses this port, or choose another with {}.", flag);
    throw ListeningError(message, error.code());
  }
}

}  // namespace mayfly
