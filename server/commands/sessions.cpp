// The commands and stages of logical sessions and transactions.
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

std::vector<Uuid> listedSessions(const CommandCall& call) {
  std::vector<Uuid> ids;
  for (const Value lsid : firstArray(call)) ids.push_back(parseSessionId(asObject(call, lsid)));
  return ids;
}

// The caller's own session is spared, or the command would interrupt itself.
void killEverySession(CommandCall& call) {
  std::vector<Uuid> ids;
  call.node.sessions.forEach([&](const Uuid& id, Instant, const TxnState*) {
    if (id != call.envelope.session) ids.push_back(id);
  });
  call.node.sessions.kill(ids);
}

void startSession(CommandCall& call) {
  const Uuid id = Uuid::generate();
  call.node.sessions.touch(id);
  call.reply.addObject("id", {{"id", id}});
  call.reply.add("timeoutMinutes", Value::narrowest(call.node.parameters.localLogicalSessionTimeoutMinutes));
}

void refreshSessions(CommandCall& call) {
  for (const Uuid& id : listedSessions(call)) call.node.sessions.touch(id);
}

// Sessions are not cached from anywhere, so all that is left to do is to end those that have expired.
void refreshLogicalSessionCacheNow(CommandCall& call) {
  call.node.sessions.endExpired(call.operation, call.node.topology.isWritable());
}

void endSessions(CommandCall& call) {
  call.node.sessions.end(listedSessions(call), call.operation, call.node.topology.isWritable());
}

void killSessions(CommandCall& call) {
  const std::vector<Uuid> ids = listedSessions(call);
  ids.empty() ? killEverySession(call) : call.node.sessions.kill(ids);
}

void checkUser(DocView user) {
  std::string_view text;
  readArguments("users", user, {required("user", text), required("db", text)});
}

// Nobody logs in, so no session belongs to a named user.
void killAllSessions(CommandCall& call) {
  const ArrayView users = firstArray(call);
  for (const Value user : users) checkUser(asObject(call, user));
  if (users.empty()) killEverySession(call);
}

void killAllSessionsByPattern(CommandCall& call) {
  const ArrayView patterns = firstArray(call);
  if (patterns.empty()) return killEverySession(call);
  for (const Value pattern : patterns) {
    std::optional<DocView> lsid;
    readArguments(
        "pattern", asObject(call, pattern),
        {{"lsid", lsid}, Argument::unsupported("uid"), Argument::unsupported("users"), Argument::unsupported("roles")});
    lsid ? call.node.sessions.kill({parseSessionId(*lsid)}) : killEverySession(call);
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
  for (const Value user : users) {
    if (!user.isNullish()) checkUser(asObject(call, user));
  }
  if (allUsers && !users.empty())
    fail(ErrorCode{12}, "{} may not specify {{allUsers:true}} and {{users:[...]}} at the same time", stage);
  std::vector<Document> listed;
  if (!users.empty()) return listed;
  const Instant now = Instant::now();
  const Date wallNow = wallClockNow();
  call.node.sessions.forEach([&](const Uuid& id, Instant lastUse, const TxnState*) {
    Builder out;
    out.addObject("_id", {{"id", id}, {"uid", kAnonymousUserDigest}});
    out.add("lastUse", Date{wallNow.millis - now.millisSince(lastUse)});
    listed.emplace_back(out.finish());
  });
  return listed;
}

constexpr Command kCommands[] = {
    {"abortTransaction", abortTransaction, kAdminOnly | kStable | kWrites | kEndsTransaction},
    {"commitTransaction", commitTransaction, kAdminOnly | kStable | kWrites | kEndsTransaction},
    {"endSessions", endSessions, kStable},
    {"killAllSessions", killAllSessions},
    {"killAllSessionsByPattern", killAllSessionsByPattern},
    {"killSessions", killSessions},
    {"refreshLogicalSessionCacheNow", refreshLogicalSessionCacheNow},
    {"refreshSessions", refreshSessions, kStable},
    {"startSession", startSession},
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
