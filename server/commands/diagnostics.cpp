// Diagnostic commands.
#include "server/commands/diagnostics.hpp"

#include "server/commands/call.hpp"

namespace mayfly {

void recordOperation(CommandCall& /*call*/, const Error* /*failure*/) {}

Commands diagnosticCommands() { return {}; }

}  // namespace mayfly
