// One command and its reply, on a new connection to another member: the name is resolved afresh, then come TLS and the
// login, then the command. It belongs to its context's thread.
#pragma once

#include "replication/transport.hpp"
#include "tls/stream.hpp"

namespace mayfly {

// The stream is still open if the answer has no failure.
using AfterExchange = std::function<void(Answer, Stream)>;

// Calls `then` once, later.
void startExchange(boost::asio::io_context& context, const Transport::Credentials& credentials,
                   const std::string& member, Document command, int64_t timeoutMillis, AfterExchange then);

}  // namespace mayfly
