// The one gate through which every command passes: it checks what the command's row allows, takes the session,
// runs the handler, and finishes the reply. Runs on the request's fiber.
#pragma once

#include <span>

#include "core/builder.hpp"
#include "core/document.hpp"
#include "server/wire/message.hpp"

namespace mayfly {

class Client;
struct Node;

struct Invocation {
  DocView body;
  std::span<const DocumentSequence> sequences;
  const Framing& framing;
  std::string_view legacyDatabase;
};

// Fills `reply`, with an error if need be. Returns the command that continues an exhaust stream, or null.
// Throws HangUp where the client is to get no reply at all.
Document runCommand(Node& node, Client& client, Operation& operation, const Invocation& invocation, Builder& reply);

}  // namespace mayfly
