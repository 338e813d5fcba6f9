// Directory: the users and roles of one snapshot. They are ordinary documents in mongod's form, so the log, resyncs and
// snapshot files carry them. Some roles may write those directly: a damaged record throws, and grants nothing.
//
// Everything here is immutable, and usable on any thread.
#pragma once

#include <memory>

#include "auth/names.hpp"
#include "auth/privileges.hpp"
#include "storage/snapshot.hpp"

namespace mayfly {

inline const Namespace kUsers("admin", "system.users");
inline const Namespace kRoles("admin", "system.roles");

// What some roles come to, with all that they inherit.
struct Grants {
  AuthNames roles;
  Privileges privileges;
  // The records that have `authenticationRestrictions`. Each must be met.
  std::vector<Document> restricted;
};

struct User : Grants {
  AuthName name;
  UserDigest digest = kAnonymous;
  // Null for one that is not stored, such as another member.
  Document record;
  // The array that `$$USER_ROLES` is.
  Document roleList;

  // What another member logs in as.
  static AuthName memberName() { return {"local", "__system"}; }
  static std::shared_ptr<const User> member();
  // Not a namesake that was created after this one was dropped.
  bool isSameAs(const User& other) const;
};

class Directory {
 public:
  Directory() = default;
  explicit Directory(const Snapshot& data);

  bool isCurrentIn(const Snapshot& data) const;
  bool operator==(const Directory&) const = default;
  bool isEmpty() const;

  // `ns` is kUsers or kRoles. Null if there is none.
  Document record(const Namespace& ns, const AuthName& name) const;
  // Of one database, or with an empty name of all. In order of `_id`.
  std::vector<Document> records(const Namespace& ns, std::string_view database = "") const;

  // Throws RoleNotFound unless each is built in or defined.
  void checkRolesExist(const AuthNames& roles) const;
  // A role that does not exist grants nothing.
  Grants resolve(const AuthNames& roles) const;
  // Null if there is none.
  std::shared_ptr<const User> user(const AuthName& name) const;

 private:
  const Collection* collection(const Namespace& ns) const { return (ns == kUsers ? users_ : roles_).get(); }

  Ref<const Collection> users_;
  Ref<const Collection> roles_;
};

// These read a record of either kind. An array that is missing counts as empty.
AuthName nameIn(const Document& record);
ArrayView arrayIn(const Document& record, std::string_view field);
AuthNames rolesIn(const Document& record);

}  // namespace mayfly
