// What the handshake and the gate need of logging in. All of it belongs to the running command.
#pragma once

#include "core/value.hpp"

namespace mayfly {

struct CommandCall;
struct Endpoints;
struct User;

// Whether its `authenticationRestrictions` allow it. Throws if they are damaged.
bool mayConnect(const User& user, const Endpoints& endpoints);

// The client is logged in. Takes in changes to its user and roles, and logs it out if the user is gone or barred.
void refreshLogin(CommandCall& call);

// For `hello`. `user` is "db.name" or {user, db}.
void addSupportedMechanisms(CommandCall& call, Value user);
// Adds nothing if the attempt fails, since the driver then makes it again by itself.
void addSpeculativeLogin(CommandCall& call, DocView attempt);

}  // namespace mayfly
