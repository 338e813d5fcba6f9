// The gate's checks of who is asking and what they may do. All of it belongs to the running command.
#pragma once

#include "core/error.hpp"

namespace mayfly {

struct CommandCall;
struct Cursor;

// Brings the client's user up to date, sets the call's `caller`, and throws if the command needs a login that is
// lacking.
void identifyCaller(CommandCall& call);
// Makes the envelope's session the caller's own, and drops what a stranger may not ask for.
void bindEnvelope(CommandCall& call);
void authorize(CommandCall& call);
// Throws unless the cursor is the caller's, and the caller could still open it.
void authorizeCursor(CommandCall& call, const Cursor& cursor);
// For what only a handler can judge.
[[noreturn]] void refuseCaller(const CommandCall& call);

// Notes a refusal, or an administrative command. `failure` is null if it succeeded. Never throws an Error.
void auditCommand(CommandCall& call, const Error* failure);
// Does nothing without an audit file.
void audit(CommandCall& call, std::string_view event, DocView details, ErrorCode outcome);

}  // namespace mayfly
