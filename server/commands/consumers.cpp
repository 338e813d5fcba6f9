// The commands that show and steer consumers.
#include "server/commands/consumers.hpp"

#include "server/commands/call.hpp"

namespace mayfly {

void refusePausedConsumer(const CommandCall& /*call*/) {}

Commands consumerCommands() { return {}; }

}  // namespace mayfly
