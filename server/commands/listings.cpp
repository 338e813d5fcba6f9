// listDatabases, listCollections and listIndexes.
#include "server/commands/call.hpp"
#include "server/commands/replies.hpp"

namespace mayfly {
namespace {

void listDatabases(CommandCall& call) {
  DocView filter;
  Flag nameOnly;
  call.read({{"filter", filter}, {"nameOnly", nameOnly}, Argument::ignored<bool>("authorizedDatabases")});
  const auto snapshot = call.readSnapshot();
  std::vector<std::string_view> names = snapshot->databases();
  // Every mongod has these, and tools count on that.
  names.insert(names.end(), {"admin", "config", "local"});
  std::sort(names.begin(), names.end());
  names.erase(std::unique(names.begin(), names.end()), names.end());

  std::vector<Document> databases;
  for (const std::string_view name : names) {
    int64_t bytes = 0;
    const auto collections = nameOnly ? std::vector<const Collection*>() : snapshot->collectionsOf(name);
    for (const Collection* collection : collections) bytes += collection->dataBytes() + collection->indexBytes();
    databases.push_back(nameOnly
                            ? Document::of({{"name", name}})
                            : Document::of({{"name", name}, {"sizeOnDisk", bytes}, {"empty", collections.empty()}}));
  }
  keepMatching(call, filter, databases);
  int64_t total = 0;
  call.reply.addArray("databases", [&] {
    for (const Document& database : databases) {
      call.reply.push(database.view());
      total += database["sizeOnDisk"].asInt64();
    }
  });
  if (!nameOnly) call.reply.add({{"totalSize", total}, {"totalSizeMb", total >> 20}});
}

void listCollections(CommandCall& call) {
  DocView filter;
  DocView cursor;
  bool nameOnly = false;
  call.read({{"filter", filter},
             {"cursor", cursor},
             {"nameOnly", nameOnly},
             Argument::ignored<bool>("authorizedCollections")});
  const auto batchSize = readBatchSize(cursor);
  std::vector<Document> listed;
  for (const auto snapshot = call.readSnapshot();
       const Collection* collection : snapshot->collectionsOf(call.database)) {
    const Schema& schema = collection->schema();
    Builder out;
    out.add({{"name", schema.ns.collection()}, {"type", "collection"}});
    if (!nameOnly) {
      out.add("options", schema.options.view());
      out.addObject("info", {{"readOnly", false}, {"uuid", schema.uuid}});
      if (!schema.clustered) out.add("idIndex", schema.indexes.front()->spec.view());
    }
    listed.emplace_back(out.finish());
  }
  keepMatching(call, filter, listed);
  addFirstBatch(call, "$cmd.listCollections", std::move(listed), batchSize);
}

void listIndexes(CommandCall& call) {
  const Namespace ns = call.ns();
  DocView cursor;
  Flag withBuildIds;
  call.read(
      {{"cursor", cursor}, Argument::ignored<Flag>("includeBuildUUIDs"), {"includeIndexBuildInfo", withBuildIds}});
  const auto batchSize = readBatchSize(cursor);
  const auto snapshot = call.readSnapshot();
  const Collection* collection = snapshot->find(ns);
  if (collection == nullptr) fail(ErrorCode::NamespaceNotFound, "ns does not exist: {}", ns.text());
  std::vector<Document> specs;
  for (const auto& index : collection->schema().indexes)
    specs.push_back(withBuildIds ? Document::of({{"spec", index->spec.view()}}) : index->spec);
  addFirstBatch(call, ns.collection(), std::move(specs), batchSize);
}

constexpr Command kCommands[] = {
    {"listCollections", listCollections, kStable | kReads},
    {"listDatabases", listDatabases, kAdminOnly | kStable | kReads},
    {"listIndexes", listIndexes, kStable | kReads},
};

}  // namespace

Commands listingCommands() { return kCommands; }

}  // namespace mayfly
