// The name of a user or a role, which belongs to a database. A plain value.
#pragma once

#include <compare>
#include <set>
#include <string>

#include "core/builder.hpp"
#include "storage/session_record.hpp"

namespace mayfly {

inline constexpr std::string_view kExternalDatabase = "$external";

struct AuthName {
  std::string database;
  std::string name;

  // From a bare name, which belongs to `database`, or from {`field`: name, db}. Throws BadValue.
  static AuthName parse(Value given, std::string_view field, std::string_view database);

  // The `_id` of its record.
  std::string id() const { return database + "." + name; }
  std::string text() const { return name + "@" + database; }
  UserDigest digest() const;
  auto operator<=>(const AuthName&) const = default;
};

using AuthNames = std::set<AuthName>;

AuthNames parseNames(ArrayView given, std::string_view field, std::string_view database);
// As an array of {`field`: name, db}.
void addNames(Builder& out, std::string_view array, std::string_view field, const AuthNames& names);

}  // namespace mayfly
