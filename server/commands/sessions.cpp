// The commands and stages of logical sessions and transactions.
#include "server/commands/authorization.hpp"
#include "server/commands/call.hpp"
#include "server/commands/server_stages.hpp"

namespace mayfly {
namespace {

ArrayView firstArray(const CommandCall& call) {
  ArrayView items;
  call.read({required(call.body.first().name, items)});
  return items;
}

DocView asObject(const CommandCall& call, Value item) {
  DocView object;
  readArgument({"", call.command->name}, item, object);
  return object;
}

std::vector<SessionId> listedSessions(const CommandCall& call) {
  std::vector<SessionId> ids;
  for (const Value lsid : firstArray(call)) ids.push_back({parseSessionId(asObject(call, lsid)).id, call.owner()});
  return ids;
}

using Owners = std::set<UserDigest>;

// Everybody's if `owners` is nothing. The caller's own session is spared, or the command would interrupt itself.
void killSessionsOf(CommandCall& call, const std::optional<Owners>& owners) {
  std::vector<SessionId> ids;
  call.node.sessions.forEach([&](const SessionId& id, Instant, const TxnState*) {
    if (id != call.envelope.session && (!owners || owners->contains(id.owner))) ids.push_back(id);
  });
  call.node.sessions.kill(ids);
}

void startSession(CommandCall& call) {
  const SessionId session{Uuid::generate(), call.owner()};
  call.node.sessions.touch(session);
  call.reply.addObject("id", {{"id", session.id}});
  call.reply.add("timeoutMinutes", Value::narrowest(call.node.parameters.localLogicalSessionTimeoutMinutes));
}

void refreshSessions(CommandCall& call) {
  for (const SessionId& id : listedSessions(call)) call.node.sessions.touch(id);
}

// Sessions are not cached from anywhere, so all that is left to do is to end those that have expired.
void refreshLogicalSessionCacheNow(CommandCall& call) {
  // mongod has it only among its test commands, which need no login.
  if (!call.owns(call.client.user().get()) && call.node.parameters.enableTestCommands == 0) refuseCaller(call);
  call.node.sessions.endExpired(call.operation, call.node.topology.isWritable());
}

void endSessions(CommandCall& call) {
  call.node.sessions.end(listedSessions(call), call.operation, call.node.topology.isWritable());
}

UserDigest parseDigest(Value uid) {
  if (!uid.is(Type::Binary) || uid.bytes().size() != sizeof(UserDigest)) failWrongType({"", "uid"}, uid, "binData");
  return load<UserDigest>(uid.bytes().data());
}

// Another user's is named with its `uid`.
SessionId anybodysSession(const CommandCall& call, DocView lsid) {
  const SessionId session{parseSessionId(lsid).id, lsid.has("uid") ? parseDigest(lsid["uid"]) : call.owner()};
  if (session.owner != call.owner() && !call.may(kCluster, "killAnySession")) refuseCaller(call);
  return session;
}

void killSessions(CommandCall& call) {
  std::vector<SessionId> ids;
  for (const Value lsid : firstArray(call)) ids.push_back(anybodysSession(call, asObject(call, lsid)));
  ids.empty() ? killSessionsOf(call, Owners{call.owner()}) : call.node.sessions.kill(ids);
}

Owners ownersNamed(const CommandCall& call, ArrayView users) {
  Owners owners;
  for (const Value user : users) {
    if (user.isNullish()) continue;
    std::string_view name;
    std::string_view database;
    readArguments("users", asObject(call, user), {required("user", name), required("db", database)});
    owners.insert(AuthName{std::string(database), std::string(name)}.digest());
  }
  return owners;
}

Owners ownersWithRoles(const CommandCall& call, const AuthNames& roles) {
  const Directory directory(*call.node.engine.latest());
  Owners owners;
  for (const Document& user : directory.records(kUsers)) {
    call.operation.expectLongWork();
    const AuthNames held = directory.resolve(rolesIn(user)).roles;
    if (std::ranges::find_first_of(held, roles) != held.end()) owners.insert(nameIn(user).digest());
  }
  return owners;
}

void killAllSessions(CommandCall& call) {
  const ArrayView users = firstArray(call);
  for (const Value user : users) asObject(call, user);
  killSessionsOf(call, users.empty() ? std::nullopt : std::optional(ownersNamed(call, users)));
}

void killAllSessionsByPattern(CommandCall& call) {
  const ArrayView patterns = firstArray(call);
  if (patterns.empty()) return killSessionsOf(call, std::nullopt);
  for (const Value pattern : patterns) {
    std::optional<DocView> lsid;
    Value uid;
    std::optional<ArrayView> users;
    std::optional<ArrayView> roles;
    readArguments("pattern", asObject(call, pattern),
                  {{"lsid", lsid}, {"uid", uid}, {"users", users}, {"roles", roles}});
    if (lsid) {
      call.node.sessions.kill({anybodysSession(call, *lsid)});
    } else if (!uid.isNullish()) {
      killSessionsOf(call, Owners{parseDigest(uid)});
    } else if (users || roles) {
      killSessionsOf(call,
                     users ? ownersNamed(call, *users) : ownersWithRoles(call, parseNames(*roles, "role", "admin")));
    } else {
      killSessionsOf(call, std::nullopt);
    }
  }
}

Sessions::Lease& transactionOf(CommandCall& call) {
  call.read({Argument::ignored<DocView>("recoveryToken")});
  if (!call.session || !call.envelope.inTransaction())
    fail(ErrorCode::CommandFailed, "{} must be run within a transaction", call.command->name);
  return *call.session;
}

void commitTransaction(CommandCall& call) { transactionOf(call).commit(); }
void abortTransaction(CommandCall& call) { transactionOf(call).abort(); }

std::vector<Document> describeSessions(CommandCall& call, std::string_view stage, Value spec) {
  if (!spec.isObject())
    fail(ErrorCode::TypeMismatch, "{} options must be specified in an object, but found: {}", stage,
         typeName(spec.type()));
  bool allUsers = false;
  ArrayView users;
  readArguments(stage, spec.asDocument(), {{"allUsers", allUsers}, {"users", users}});
  const Owners owners = users.empty() ? Owners{call.owner()} : ownersNamed(call, users);
  if (allUsers && !users.empty())
    fail(ErrorCode::UnsupportedFormat, "{} may not specify {{allUsers:true}} and {{users:[...]}} at the same time",
         stage);
  if ((allUsers || owners != Owners{call.owner()}) && !call.may(kCluster, "listSessions")) refuseCaller(call);
  std::map<UserDigest, std::string> names;
  for (const Document& user : Directory(*call.node.engine.latest()).records(kUsers)) {
    call.operation.tick();
    names.emplace(nameIn(user).digest(), nameIn(user).text());
  }
  std::vector<Document> listed;
  const Instant now = Instant::now();
  const Date wallNow = wallClockNow();
  call.node.sessions.forEach([&](const SessionId& id, Instant lastUse, const TxnState*) {
    if (!allUsers && !owners.contains(id.owner)) return;
    Builder out;
    out.add("_id", id.lsid().view());
    out.add("lastUse", Date{wallNow.millis - now.millisSince(lastUse)});
    if (const auto name = names.find(id.owner); name != names.end()) out.add("user", name->second);
    listed.emplace_back(out.finish());
  });
  return listed;
}

constexpr Command kCommands[] = {
    {"abortTransaction", abortTransaction, kAnyUser, kAdminOnly | kStable | kWrites | kEndsTransaction},
    {"commitTransaction", commitTransaction, kAnyUser, kAdminOnly | kStable | kWrites | kEndsTransaction},
    {"endSessions", endSessions, kAnyUser, kStable},
    {"killAllSessions", killAllSessions, onCluster("killAnySession"), kAudited},
    {"killAllSessionsByPattern", killAllSessionsByPattern, onCluster("killAnySession"), kAudited},
    {"killSessions", killSessions, kAnyUser},
    {"refreshLogicalSessionCacheNow", refreshLogicalSessionCacheNow, kAnyone},
    {"refreshSessions", refreshSessions, kAnyUser, kStable},
    {"startSession", startSession, kAnyUser},
};

}  // namespace

std::vector<Document> listLocalSessions(CommandCall& call, const Namespace& ns, Value spec) {
  if (!ns.collection().empty())
    fail(ErrorCode::InvalidNamespace,
         "$listLocalSessions must be run against the database with {{aggregate: 1}}, not a collection");
  return describeSessions(call, "$listLocalSessions", spec);
}

std::vector<Document> listSessions(CommandCall& call, const Namespace& ns, Value spec) {
  if (ns.text() != "config.system.sessions")
    fail(ErrorCode::InvalidNamespace, "$listSessions may only be run against config.system.sessions");
  return describeSessions(call, "$listSessions", spec);
}

Commands sessionCommands() { return kCommands; }

}  // namespace mayfly
