// The records of users, as `createUser`, `updateUser` and provisioning make them. Pure functions.
#pragma once

#include "auth/credentials.hpp"
#include "auth/names.hpp"

namespace mayfly {

struct Parameters;

// What is to change about a user. It views the command or the file that says so.
struct UserChanges {
  std::optional<std::string_view> password;
  // False if the client has already made SCRAM-SHA-1's digest of it.
  bool digestsPassword = true;
  std::optional<ArrayView> mechanisms;
  std::optional<ArrayView> roles;
  std::optional<ArrayView> restrictions;
  std::optional<DocView> customData;

  // Throws mongod's error if they make no sense for that user, or if `isNew` and they are not enough for one.
  void check(const AuthName& user, bool isNew) const;
  // Null without a password. It takes milliseconds, so not on an I/O thread.
  Document deriveCredentials(const AuthName& user, const Parameters& parameters) const;
  // It takes as long.
  bool hasPasswordOf(const Document& record) const;
  // `record` is null for a new user. `credentials` come from deriveCredentials().
  Document applyTo(const Document& record, const AuthName& user, const Document& credentials) const;
};

// With these fields replaced or added. A missing value changes nothing.
Document withFields(const Document& record, std::initializer_list<Field> fields);
Document withRoles(const Document& record, const AuthNames& roles);

}  // namespace mayfly
