#include "auth/directory.hpp"

#include <algorithm>

#include "auth/builtin_roles.hpp"
#include "core/arguments.hpp"
#include "core/text.hpp"

namespace mayfly {
namespace {

void noteRestrictions(Grants& grants, const Document& record) {
  if (!arrayIn(record, "authenticationRestrictions").empty()) grants.restricted.push_back(record);
}

std::shared_ptr<const User> makeUser(const AuthName& name, Grants grants, Document record) {
  Builder list;
  for (const AuthName& role : grants.roles)
    list.pushObject({{"_id", role.id()}, {"role", role.name}, {"db", role.database}});
  noteRestrictions(grants, record);
  return std::make_shared<const User>(
      User{std::move(grants), name, name.digest(), std::move(record), Document(list.finish())});
}

}  // namespace

std::shared_ptr<const User> User::member() {
  return makeUser(memberName(), Directory().resolve({{"admin", "__system"}}), {});
}

bool User::isSameAs(const User& other) const {
  return name == other.name && record["userId"].isIdenticalTo(other.record["userId"]);
}

Directory::Directory(const Snapshot& data)
    : users_(Ref<const Collection>::share(data.find(kUsers))),
      roles_(Ref<const Collection>::share(data.find(kRoles))) {}

bool Directory::isCurrentIn(const Snapshot& data) const {
  return data.find(kUsers) == users_.get() && data.find(kRoles) == roles_.get();
}

bool Directory::isEmpty() const {
  return (!users_ || users_->records().empty()) && (!roles_ || roles_->records().empty());
}

Document Directory::record(const Namespace& ns, const AuthName& name) const {
  const Document found = findDocument(collection(ns), name.id());
  // The collection may have been given a collation, under which other names are equal to this one.
  return found["_id"].isIdenticalTo(name.id()) ? found : Document();
}

std::vector<Document> Directory::records(const Namespace& ns, std::string_view database) const {
  std::vector<Document> found;
  if (collection(ns) == nullptr) return found;
  for (auto at = collection(ns)->records().first(); at.valid(); at.next()) {
    if (database.empty() || nameIn(at.value()).database == database) found.push_back(at.value());
  }
  std::ranges::sort(found, {}, [](const Document& record) { return textOf(record["_id"]); });
  return found;
}

void Directory::checkRolesExist(const AuthNames& roles) const {
  for (const AuthName& role : roles) {
    if (!isBuiltinRole(role) && !record(kRoles, role))
      fail(ErrorCode::RoleNotFound, "Could not find role: {}", role.text());
  }
}

Grants Directory::resolve(const AuthNames& roles) const {
  Grants grants;
  std::vector<AuthName> pending(roles.rbegin(), roles.rend());
  while (!pending.empty()) {
    const AuthName role = std::move(pending.back());
    pending.pop_back();
    if (!grants.roles.insert(role).second) continue;
    addBuiltinPrivileges(role, grants.privileges);
    const Document definition = isBuiltinRole(role) ? Document() : record(kRoles, role);
    grants.privileges.add(Privileges(arrayIn(definition, "privileges")));
    noteRestrictions(grants, definition);
    for (const AuthName& inherited : rolesIn(definition)) pending.push_back(inherited);
  }
  return grants;
}

std::shared_ptr<const User> Directory::user(const AuthName& name) const {
  const Document found = record(kUsers, name);
  return found ? makeUser(name, resolve(rolesIn(found)), found) : nullptr;
}

AuthName nameIn(const Document& record) {
  const Target id = Target::named(textOf(record["_id"]));
  return {std::string(id.database), std::string(id.collection)};
}

ArrayView arrayIn(const Document& record, std::string_view field) {
  ArrayView array;
  if (!record[field].isMissing()) readArgument({"", field}, record[field], array);
  return array;
}

AuthNames rolesIn(const Document& record) {
  return parseNames(arrayIn(record, "roles"), "role", nameIn(record).database);
}

}  // namespace mayfly
