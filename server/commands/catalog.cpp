// Creating, renaming and dropping databases, collections and indexes.
#include "query/catalog/catalog.hpp"

#include "query/catalog/collection_options.hpp"
#include "server/commands/call.hpp"

namespace mayfly {
namespace {

Catalog catalogOf(CommandCall& call) {
  if (call.transaction() != nullptr && !call.session->state().readsLocal) {
    fail(ErrorCode::InvalidOptions, "Command {} does not support this transaction's readConcern level",
         call.command->name);
  }
  return {call.workspace(), call.operation};
}

void create(CommandCall& call) {
  catalogOf(call).create(parseCollectionOptions(call.ns(), call.body, call.operation, Envelope::hasField));
}

void drop(CommandCall& call) {
  const Namespace ns = call.ns();
  call.read({Argument::unsupported("collectionUUID")});
  if (const auto dropped = catalogOf(call).drop(ns))
    call.reply.add({{"nIndexesWas", static_cast<int32_t>(dropped->countedIndexes())}, {"ns", ns.text()}});
}

void dropDatabase(CommandCall& call) {
  int64_t confirmation = 0;
  call.read({required("dropDatabase", confirmation)});
  if (confirmation != 1) fail(ErrorCode{5255100}, "Have to pass 1 as 'drop' parameter");
  if (call.database == "admin" || call.database == "local")
    fail(ErrorCode::IllegalOperation, "Dropping the '{}' database is prohibited.", call.database);
  catalogOf(call).dropDatabase(call.database);
}

void renameCollection(CommandCall& call) {
  std::string_view from;
  std::string_view to;
  bool dropTarget = false;
  call.read({required("renameCollection", from), required("to", to), Argument("dropTarget", dropTarget).notNull(),
             Argument::ignored<bool>("stayTemp"), Argument::unsupported("collectionUUID")});
  catalogOf(call).rename(Namespace::parse(from), Namespace::parse(to), dropTarget);
}

void createIndexes(CommandCall& call) {
  const Namespace ns = call.ns();
  ArrayView specs;
  bool ignoreUnknownOptions = false;
  Value quorum;
  call.read({required("indexes", specs),
             {"ignoreUnknownIndexOptions", ignoreUnknownOptions},
             {"commitQuorum", quorum},
             Argument::ignored<int64_t>("v"),
             Argument::unsupported("collectionUUID")});
  if (!quorum.isNullish() && !quorum.isNumber() && !quorum.isString())
    fail(ErrorCode::FailedToParse, "commitQuorum has to be a number or a string");
  if (quorum.isNumber() && quorum.toInt64() > 1)
    fail(ErrorCode{278}, "Not enough data-bearing voting nodes to satisfy commit quorum");
  const auto counts = catalogOf(call).createIndexes(ns, specs, ignoreUnknownOptions);
  call.reply.add({{"numIndexesBefore", static_cast<int32_t>(counts.before)},
                  {"numIndexesAfter", static_cast<int32_t>(counts.after)}});
  const bool changed = counts.after != counts.before || counts.createdCollection;
  // In a transaction mongod says so of any collection that the transaction has made.
  if (changed)
    call.reply.add("createdCollectionAutomatically", counts.createdCollection || call.transaction() != nullptr);
  if (!call.node.topology.isStandalone())
    call.reply.add("commitQuorum", quorum.isNullish() ? Value("votingMembers") : quorum);
  if (!changed) call.reply.add("note", "all indexes already exist");
}

void dropIndexes(CommandCall& call) {
  const Namespace ns = call.ns();
  Value select;
  call.read({required("index", select), Argument::unsupported("collectionUUID")});
  if (select.isArray() && select.asArray().count() == 1 && select.asArray().at(0).isString())
    select = select.asArray().at(0);
  call.reply.add("nIndexesWas", static_cast<int32_t>(catalogOf(call).dropIndexes(ns, select)));
  if (select.isIdenticalTo("*")) call.reply.add("msg", "non-_id indexes dropped for collection");
}

constexpr Command kCommands[] = {
    {"create", create, kStable | kWrites | kInTransactions},
    {"createIndexes", createIndexes, kStable | kWrites | kInTransactions},
    {"drop", drop, kStable | kWrites},
    {"dropDatabase", dropDatabase, kStable | kWrites},
    {"dropIndexes", dropIndexes, kStable | kWrites},
    {"deleteIndexes", dropIndexes, kWrites},
    {"renameCollection", renameCollection, kAdminOnly | kWrites},
};

}  // namespace

Commands catalogCommands() { return kCommands; }

}  // namespace mayfly
