// serverStatus, dbStats, collStats and $collStats. They report what is real: storage sizes are bytes in memory.
#include <unistd.h>

#include <fstream>

#include "config/version.hpp"
#include "server/commands/admission.hpp"
#include "server/commands/call.hpp"
#include "server/commands/server_stages.hpp"

namespace mayfly {
namespace {

int64_t asCount(size_t count) { return static_cast<int64_t>(count); }

void addMemory(Builder& reply) {
  int64_t virtualPages = 0;
  int64_t residentPages = 0;
  std::ifstream("/proc/self/statm") >> virtualPages >> residentPages;
  const auto megabytes = [](int64_t pages) { return Value::narrowest(pages * sysconf(_SC_PAGESIZE) >> 20); };
  reply.addObject("mem", {{"bits", 64},
                          {"resident", megabytes(residentPages)},
                          {"virtual", megabytes(virtualPages)},
                          {"supported", true}});
}

void addSessions(Builder& reply, const Node& node) {
  const Sessions::Totals& totals = node.sessions.totals();
  const int64_t committed = totals.committed;
  const int64_t aborted = totals.aborted;
  const int64_t started = totals.started;
  reply.addObject("logicalSessionRecordCache",
                  {{"activeSessionsCount", Value::narrowest(asCount(node.sessions.count()))}});
  reply.addObject("transactions", {{"retriedStatementsCount", node.counters.retriedStatements.get()},
                                   {"currentOpen", started - committed - aborted},
                                   {"totalAborted", aborted},
                                   {"totalCommitted", committed},
                                   {"totalStarted", started}});
}

void serverStatus(CommandCall& call) {
  Node& node = call.node;
  const Counters& counters = node.counters;
  Builder& reply = call.reply;
  const int64_t millis = Instant::now().millisSince(node.started);
  const int64_t seconds = millis / 1000;
  const int64_t connections = asCount(node.clients.count());
  reply.add({{"host", call.client.endpoints().local},
             {"version", kMongoVersion},
             {"process", "mayfly"},
             {"pid", int64_t{getpid()}},
             {"uptime", static_cast<double>(seconds)},
             {"uptimeMillis", millis},
             {"uptimeEstimate", seconds},
             {"localTime", wallClockNow()}});
  reply.addObject("connections", {{"current", Value::narrowest(connections)},
                                  {"available", Value::narrowest(asCount(node.options.maxConnections) - connections)},
                                  {"totalCreated", node.clients.totalCreated()}});
  reply.addObject("network", {{"bytesIn", counters.bytesIn.get()},
                              {"bytesOut", counters.bytesOut.get()},
                              {"numRequests", counters.requests.get()}});
  reply.addObject("opcounters", {{"insert", counters.inserts.get()},
                                 {"query", counters.queries.get()},
                                 {"update", counters.updates.get()},
                                 {"delete", counters.deletes.get()},
                                 {"getmore", counters.getMores.get()},
                                 {"command", counters.commands.get()}});
  addMemory(reply);
  addMemoryBudget(reply, call.node);
  reply.addObject("changeStreams", {{"routedEntries", node.dispatcher.routedCount()}});
  addSessions(reply, node);
  if (!node.topology.isStandalone()) {
    reply.addObject("repl", {{"setName", node.topology.setName()},
                             {"isWritablePrimary", node.topology.isWritable()},
                             {"secondary", node.replica.state() == MemberState::Secondary}});
  }
  reply.addObject("storageEngine", {{"name", "inMemory"},
                                    {"supportsCommittedReads", true},
                                    {"supportsSnapshotReadConcern", true},
                                    {"persistent", false}});
  const CommitLog::Window history = node.engine.log().window();
  reply.addObject("oplog", {{"earliestOptime", history.oldest.timestamp},
                            {"latestOptime", history.newest.timestamp},
                            {"size", asCount(history.bytes)},
                            {"maxSize", asCount(history.maxBytes)}});
  reply.addObject("metrics", [&] {
    reply.addObject("cursor", [&] {
      reply.add("timedOut", counters.timedOutCursors.get());
      reply.addObject("open", {{"total", asCount(node.cursors.count())}});
    });
    reply.addObject("ttl", {{"deletedDocuments", counters.expiredDocuments.get()}});
  });
}

void dbStats(CommandCall& call) {
  int64_t scale = 1;
  call.read({Argument("scale", scale).atLeast(1), Argument::ignored<Flag>("freeStorage")});
  const auto snapshot = call.readSnapshot();
  const auto collections = snapshot->collectionsOf(call.database);
  int64_t objects = 0;
  int64_t indexes = 0;
  double dataBytes = 0;
  double indexBytes = 0;
  for (const Collection* collection : collections) {
    objects += asCount(collection->records().size());
    indexes += asCount(collection->indexes().size());
    dataBytes += static_cast<double>(collection->dataBytes());
    indexBytes += static_cast<double>(collection->indexBytes());
  }
  const auto unit = static_cast<double>(scale);
  call.reply.add({{"db", call.database},
                  {"collections", asCount(collections.size())},
                  {"views", int64_t{0}},
                  {"objects", objects},
                  {"avgObjSize", objects > 0 ? dataBytes / static_cast<double>(objects) : 0.0},
                  {"dataSize", dataBytes / unit},
                  {"storageSize", dataBytes / unit},
                  {"indexes", indexes},
                  {"indexSize", indexBytes / unit},
                  {"totalSize", (dataBytes + indexBytes) / unit},
                  {"scaleFactor", scale}});
}

// `collection` is null for one that does not exist.
void addStorageStatistics(Builder& out, const Collection* collection, int64_t scale) {
  const int64_t count = collection != nullptr ? asCount(collection->records().size()) : 0;
  const int64_t dataBytes = collection != nullptr ? collection->dataBytes() : 0;
  const int64_t indexBytes = collection != nullptr ? collection->indexBytes() : 0;
  const size_t indexes = collection != nullptr ? collection->indexes().size() : 0;
  const auto scaled = [&](int64_t bytes) { return Value::narrowest(bytes / scale); };
  const auto cap = collection != nullptr ? collection->schema().capped : std::nullopt;
  out.add({{"size", scaled(dataBytes)},
           {"count", Value::narrowest(count)},
           {"avgObjSize", count > 0 ? Value::narrowest(dataBytes / count) : Value()},
           {"storageSize", scaled(dataBytes)},
           {"capped", cap.has_value()}});
  if (cap) out.add({{"max", Value::narrowest(cap->documents)}, {"maxSize", scaled(cap->bytes)}});
  out.add({{"nindexes", Value::narrowest(asCount(indexes))}, {"totalIndexSize", scaled(indexBytes)}});
  out.addObject("indexSizes", [&] {
    for (size_t at = 0; at < indexes; ++at)
      out.add(collection->schema().indexes[at]->name, scaled(asCount(collection->indexes()[at].bytes())));
  });
  out.add({{"totalSize", scaled(dataBytes + indexBytes)}, {"scaleFactor", Value::narrowest(scale)}});
}

void collStats(CommandCall& call) {
  const Namespace ns = call.ns();
  int64_t scale = 1;
  call.read({Argument("scale", scale).atLeast(1), Argument::ignored<Flag>("verbose")});
  call.reply.add("ns", ns.text());
  addStorageStatistics(call.reply, call.readSnapshot()->find(ns), scale);
}

constexpr Command kCommands[] = {
    {"collStats", collStats, kReads}, {"collstats", collStats, kReads}, {"dbStats", dbStats, kReads},
    {"dbstats", dbStats, kReads},     {"serverStatus", serverStatus},
};

}  // namespace

std::vector<Document> listCollectionStatistics(CommandCall& call, const Namespace& ns, Value spec) {
  if (!spec.isObject())
    fail(ErrorCode{5447000}, "$collStats must take a nested object but found: {}", typeName(spec.type()));
  if (ns.collection().empty())
    fail(ErrorCode::InvalidNamespace, "{{aggregate: 1}} is not valid for '$collStats'; a collection is required.");
  std::optional<DocView> storage;
  std::optional<DocView> count;
  readArguments("$collStats", spec.asDocument(),
                {{"storageStats", storage},
                 {"count", count},
                 Argument::unsupported("latencyStats"),
                 Argument::unsupported("queryExecStats")});
  if (storage && call.envelope.api.strict == true)
    fail(ErrorCode::APIStrictError, "only the 'count' option to $collStats is supported in API Version 1");
  int64_t scale = 1;
  readArguments("$collStats.storageStats", storage.value_or(DocView()),
                {Argument("scale", scale).atLeast(1), Argument::ignored<bool>("verbose")});
  const auto snapshot = call.readSnapshot();
  const Collection* collection = snapshot->find(ns);
  if (collection == nullptr && (storage || count))
    fail(ErrorCode::NamespaceNotFound, "Collection [{}] not found.", ns.text());
  Builder out;
  out.add({{"ns", ns.text()}, {"host", call.client.endpoints().local}, {"localTime", wallClockNow()}});
  if (storage) out.addObject("storageStats", [&] { addStorageStatistics(out, collection, scale); });
  if (count) out.add("count", Value::narrowest(asCount(collection->records().size())));
  return {Document(out.finish())};
}

Commands statisticsCommands() { return kCommands; }

}  // namespace mayfly
