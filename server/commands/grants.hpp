// What the commands for users and those for roles have in common. Pure functions, but for editDirectory().
#pragma once

#include "server/commands/call.hpp"
#include "server/security/directory_edit.hpp"

namespace mayfly {

inline constexpr uint32_t kChangesDirectory = kWrites | kAudited;

// The user or role that the command's first field names.
inline AuthName subjectOf(const CommandCall& call) {
  std::string_view name;
  readArgument({call.command->name, call.command->name}, call.body.first().value, name);
  return {std::string(call.database), std::string(name)};
}

inline void editDirectory(CommandCall& call, const std::function<void(DirectoryEdit&)>& plan) {
  DirectoryEdit::run(call.node.engine, call.operation, plan);
}

// The one further field of a command that grants or revokes.
inline ArrayView nonEmptyArray(const CommandCall& call, std::string_view field) {
  ArrayView items;
  call.read({required(field, items)});
  if (items.empty())
    fail(ErrorCode::BadValue, R"({} command requires a non-empty "{}" array)", call.command->name, field);
  return items;
}

// One name, or an array of them.
inline AuthNames listedNames(Value given, std::string_view field, std::string_view database) {
  return given.isArray() ? parseNames(given.asArray(), field, database)
                         : AuthNames{AuthName::parse(given, field, database)};
}

// Whether `action` is allowed on the database of each of the command's `roles`.
inline bool mayForRoles(const AccessRequest& request, Actions action) {
  const Value roles = request.body["roles"];
  return !roles.isArray() ||
         std::ranges::all_of(parseNames(roles.asArray(), "role", request.database),
                             [&](const AuthName& role) { return request.may({role.database}, action); });
}
inline bool mayGrantRoles(const AccessRequest& request) { return mayForRoles(request, "grantRole"); }
inline bool mayRevokeRoles(const AccessRequest& request) { return mayForRoles(request, "revokeRole"); }

inline bool maySetRestrictions(const AccessRequest& request) {
  return request.body["authenticationRestrictions"].isNullish() ||
         request.may({request.database}, "setAuthenticationRestriction");
}

inline void addInheritedRestrictions(Builder& out, const Grants& grants) {
  out.addArray("inheritedAuthenticationRestrictions", [&] {
    for (const Document& record : grants.restricted) out.push(record["authenticationRestrictions"]);
  });
}

}  // namespace mayfly
