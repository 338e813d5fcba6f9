// The roles that need no definition, with the privileges that mongod 8.0 reports for them. Pure functions.
#pragma once

#include "auth/names.hpp"
#include "auth/privileges.hpp"

namespace mayfly {

bool isBuiltinRole(const AuthName& role);
AuthNames builtinRolesOf(std::string_view database);
// Adds nothing for a role that is not built in.
void addBuiltinPrivileges(const AuthName& role, Privileges& privileges);

}  // namespace mayfly
