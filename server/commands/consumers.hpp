// The gate's check for paused consumers.
#pragma once

namespace mayfly {

struct CommandCall;

// Throws if the command polls a namespace in which its sender is paused.
void refusePausedConsumer(const CommandCall& call);

}  // namespace mayfly
