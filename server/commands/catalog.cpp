// Creating, renaming and dropping databases, collections and indexes.
#include "query/catalog/catalog.hpp"

#include "core/text.hpp"
#include "query/catalog/collection_options.hpp"
#include "server/commands/call.hpp"
#include "server/commands/profile.hpp"
#include "server/commands/targets.hpp"
#include "server/security/pipeline_access.hpp"

namespace mayfly {
namespace {

Catalog catalogOf(CommandCall& call) {
  if (call.transaction() != nullptr && !call.session->state().readsLocal) {
    fail(ErrorCode::InvalidOptions, "Command {} does not support this transaction's readConcern level",
         call.command->name);
  }
  return {call.workspace(), call.operation};
}

void createAsView(CommandCall& call) {
  std::string_view viewOn;
  ArrayView pipeline;
  readArguments("create", call.body, {{"viewOn", viewOn}, {"pipeline", pipeline}}, anyField);
  Builder others;
  for (const Field& field : call.body) {
    if (field.name != "viewOn" && field.name != "pipeline") others.add({field});
  }
  const auto schema = parseCollectionOptions(call.ns(), others.finish(), call.operation, Envelope::hasField);
  if (schema->clustered) fail(ErrorCode{6026500}, "The 'clusteredIndex' option is not supported with views");
  if (schema->exposesImages || call.body["idIndex"].isObject())
    fail(ErrorCode::InvalidOptions, "a view takes neither 'idIndex' nor 'changeStreamPreAndPostImages'");
  createView(call.writeTarget(schema->ns), viewOn, pipeline, schema->collator.get());
}

void create(CommandCall& call) {
  const Namespace ns = call.ns();
  if (!call.body["viewOn"].isNullish()) return createAsView(call);
  if (isProfile(ns)) return call.node.profiler.create(parseProfileOptions(ns.database(), call.body, call.operation));
  if (ns.collection() == kViewCatalog) return createViewCatalog(call.writeTarget(ns));
  catalogOf(call).create(parseCollectionOptions(ns, call.body, call.operation, Envelope::hasField));
}

void drop(CommandCall& call) {
  const Namespace ns = call.ns();
  std::optional<Uuid> uuid;
  call.read({{"collectionUUID", uuid}});
  if (ns.text().starts_with("local.oplog.")) fail(ErrorCode{5255000}, "can't drop live oplog while replicating");
  checkCollectionUuid(*call.workspace().snapshot(), ns, uuid);
  if (const auto dropped = catalogOf(call).drop(ns)) {
    call.reply.add({{"nIndexesWas", static_cast<int32_t>(dropped->countedIndexes())}, {"ns", ns.text()}});
  } else if (isProfile(ns) ? call.node.profiler.drop(ns.database()) : dropView(call.writeTarget(ns))) {
    call.reply.add("ns", ns.text());
  }
}

void dropDatabase(CommandCall& call) {
  int64_t confirmation = 0;
  call.read({required("dropDatabase", confirmation)});
  if (confirmation != 1) fail(ErrorCode{5255100}, "Have to pass 1 as 'drop' parameter");
  if (call.database == "admin" || call.database == "local")
    fail(ErrorCode::IllegalOperation, "Dropping the '{}' database is prohibited.", call.database);
  catalogOf(call).dropDatabase(call.database);
  call.node.profiler.dropDatabase(call.database);
}

void renameCollection(CommandCall& call) {
  std::string_view from;
  std::string_view to;
  Value dropTarget = false;
  std::optional<Uuid> uuid;
  call.read({required("renameCollection", from),
             required("to", to),
             {"dropTarget", dropTarget},
             Argument::ignored<bool>("stayTemp"),
             {"collectionUUID", uuid}});
  const Namespace source = Namespace::parse(from);
  const Namespace target = Namespace::parse(to);
  std::optional<Uuid> targetUuid;
  if (dropTarget.is(Type::Binary) && !dropTarget.toUuid()) fail(ErrorCode::InvalidUUID, "'dropTarget' is not a UUID");
  if (!dropTarget.is(Type::Bool)) readArgument({"renameCollection", "dropTarget"}, dropTarget, targetUuid);
  if ((uuid || targetUuid) && source.database() != target.database())
    fail(ErrorCode::InvalidOptions, "Cannot provide an expected collection UUID when renaming across databases");
  checkCollectionUuid(*call.workspace().snapshot(), source, uuid);
  checkCollectionUuid(*call.workspace().snapshot(), target, targetUuid);
  catalogOf(call).rename(source, target, dropTarget.isTruthy());
}

// As the reply shows it. An index is one log entry, so beyond that only the write concern counts.
Value checkedCommitQuorum(Value quorum, const SetConfig& config) {
  if (quorum.isNullish()) return "votingMembers";
  if (quorum.isNumber()) {
    const int64_t members = quorum.toInt64();
    if (members < 0 || members > kMostMembers)
      fail(ErrorCode::FailedToParse, "commitQuorum must be from 0 to {}", kMostMembers);
    if (members > static_cast<int64_t>(config.voters()))
      fail(ErrorCode::UnsatisfiableCommitQuorum, "Not enough data-bearing voting nodes to satisfy commit quorum");
    return Value::narrowest(members);
  }
  std::string_view mode;
  readArgument({"createIndexes", "commitQuorum"}, quorum, mode);
  if (mode.empty()) fail(ErrorCode::FailedToParse, "commitQuorum cannot be an empty string");
  if (mode != "majority" && mode != "votingMembers" && !config.mode(mode).isObject())
    fail(ErrorCode::UnknownReplWriteConcern, "The replica set has no mode named {}", describe(quorum));
  return quorum;
}

void createIndexes(CommandCall& call) {
  const Namespace ns = call.ns();
  ArrayView specs;
  bool ignoreUnknownOptions = false;
  Value quorum;
  std::optional<Uuid> uuid;
  call.read({required("indexes", specs),
             {"ignoreUnknownIndexOptions", ignoreUnknownOptions},
             {"commitQuorum", quorum},
             Argument::ignored<int64_t>("v"),
             {"collectionUUID", uuid}});
  checkCollectionUuid(*call.workspace().snapshot(), ns, uuid);
  refuseView(*call.workspace().snapshot(), ns);
  checkWritableNamespace(ns);
  quorum = checkedCommitQuorum(quorum, *call.node.replica.view()->config);
  const auto counts = catalogOf(call).createIndexes(ns, specs, ignoreUnknownOptions);
  call.reply.add({{"numIndexesBefore", static_cast<int32_t>(counts.before)},
                  {"numIndexesAfter", static_cast<int32_t>(counts.after)}});
  const bool changed = counts.after != counts.before || counts.createdCollection;
  // In a transaction mongod says so of any collection that the transaction has made.
  if (changed)
    call.reply.add("createdCollectionAutomatically", counts.createdCollection || call.transaction() != nullptr);
  if (!call.node.topology.isStandalone()) call.reply.add("commitQuorum", quorum);
  if (!changed) call.reply.add("note", "all indexes already exist");
}

void dropIndexes(CommandCall& call) {
  const Namespace ns = call.ns();
  Value select;
  std::optional<Uuid> uuid;
  call.read({required("index", select), {"collectionUUID", uuid}});
  checkCollectionUuid(*call.workspace().snapshot(), ns, uuid);
  refuseView(*call.workspace().snapshot(), ns);
  if (select.isArray() && select.asArray().count() == 1 && select.asArray().at(0).isString())
    select = select.asArray().at(0);
  call.reply.add("nIndexesWas", static_cast<int32_t>(catalogOf(call).dropIndexes(ns, select)));
  if (select.isIdenticalTo("*")) call.reply.add("msg", "non-_id indexes dropped for collection");
}

bool mayCreate(const AccessRequest& request) {
  const Target target = request.collection();
  if (!request.may(target, neededIf(request.body["capped"], "convertToCapped"))) return false;
  if (request.body["viewOn"].isNullish())
    return request.may(target, "createCollection") || request.may(target, "insert");
  return request.may(target, "createCollection") && mayDefineView(request);
}

bool mayRename(const AccessRequest& request) {
  const Target from = Target::named(textOf(request.body.first().value));
  const Target to = Target::named(textOf(request.body["to"]));
  if (!request.may(to, neededIf(request.body["dropTarget"], "dropCollection"))) return false;
  const bool isOrdinary = !from.collection.starts_with("system.") && !to.collection.starts_with("system.");
  const bool showsMore = !request.may(from, "find") && request.may(to, "find");
  if (from.database == to.database && isOrdinary && !showsMore && request.may({to.database}, "renameCollectionSameDB"))
    return true;
  return request.may(from, "find dropCollection") && request.may(to, "insert createIndex");
}

constexpr Command kCommands[] = {
    {"create", create, mayCreate, kStable | kWrites | kInTransactions},
    {"createIndexes", createIndexes, onCollection("createIndex"), kStable | kWrites | kInTransactions},
    {"drop", drop, onCollection("dropCollection"), kStable | kWrites | kAudited},
    {"dropDatabase", dropDatabase, onDatabase("dropDatabase"), kStable | kWrites | kAudited},
    {"dropIndexes", dropIndexes, onCollection("dropIndex"), kStable | kWrites | kAudited},
    {"deleteIndexes", dropIndexes, onCollection("dropIndex"), kWrites | kAudited},
    {"renameCollection", renameCollection, mayRename, kAdminOnly | kWrites | kAudited},
};

}  // namespace

Commands catalogCommands() { return kCommands; }

}  // namespace mayfly
