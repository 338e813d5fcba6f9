// The users that the settings ask for. A plain value, which holds their passwords.
#pragma once

#include "server/security/user_records.hpp"

namespace mayfly {

struct UsersFile {
  struct Entry {
    // From {user, db, pwd, roles, …}. Throws.
    explicit Entry(Document given);

    Document source;
    AuthName name;
    UserChanges changes;
    bool isFromFile = true;
  };

  // JSON: an array of entries, or {version, users}. Throws an Error that says where, and shows no password.
  static UsersFile parse(std::string_view text);
  void addRoot(std::string_view name, std::string_view password);
  // Null if there is none.
  const Entry* find(const AuthName& user) const;

  // 0 for none.
  int64_t version = 0;
  std::vector<Entry> users;
};

}  // namespace mayfly
