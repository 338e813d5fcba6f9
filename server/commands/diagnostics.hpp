// What the gate tells the profiler and `top`.
#pragma once

namespace mayfly {

class Error;
struct CommandCall;

// After every known command. `failure` is null if it succeeded. Never throws.
void recordOperation(CommandCall& call, const Error* failure);

}  // namespace mayfly
