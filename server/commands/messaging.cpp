// Morphium's commands.
#include "server/commands/messaging.hpp"

#include "server/commands/call.hpp"

namespace mayfly {

void addMessagingFlags(Builder& /*reply*/) {}

Commands messagingCommands() { return {}; }

}  // namespace mayfly
