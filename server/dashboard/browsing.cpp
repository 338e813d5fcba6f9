// /api/collections and /api/query: looking at the data without changing it.
#include "core/arguments.hpp"
#include "core/text.hpp"
#include "server/dashboard/routes.hpp"

namespace mayfly {
namespace {

constexpr int32_t kMostCollections = 2000;
constexpr int32_t kMostDocuments = 50;

void addCollection(Builder& out, const Visit& visit, const Collection& collection) {
  const Schema& schema = collection.schema();
  out.add({{"database", schema.ns.database()},
           {"name", schema.ns.collection()},
           {"documents", static_cast<int64_t>(collection.records().size())},
           {"dataBytes", collection.dataBytes()},
           {"indexBytes", collection.indexBytes()}});
  out.addArray("indexes", [&] {
    if (!visit.may({schema.ns.database(), schema.ns.collection()}, "listIndexes")) return;
    for (const auto& index : schema.indexes) out.push(describe(index->keyPattern));
  });
}

void addReading(Builder& command, std::string_view collection, Value query) {
  if (query.isObject())
    return command.add({{"find", collection}, {"filter", query}, {"limit", kMostDocuments}, {"singleBatch", true}});
  if (!query.isArray()) fail(ErrorCode::BadValue, "A query is a filter in braces, or a pipeline in brackets");
  command.add("aggregate", collection);
  command.addArray("pipeline", [&] {
    for (const Value stage : query.asArray()) {
      for (const std::string_view name : {"$out", "$merge", "$changeStream"}) {
        if (objectOrEmpty(stage).has(name)) fail(ErrorCode::IllegalOperation, "The query box does not run {}", name);
      }
      command.push(stage);
    }
    command.pushObject({{"$limit", kMostDocuments}});
  });
  command.add("cursor", DocView());
}

}  // namespace

HttpResponse getCollections(Visit& visit) {
  const auto data = visit.node.engine.latest();
  int32_t count = 0;
  Builder out;
  out.addArray("collections", [&] {
    for (const Collection* collection : data->allCollections()) {
      const Namespace& ns = collection->schema().ns;
      if (!visit.may({ns.database(), ns.collection()}, "collStats") || ++count > kMostCollections) continue;
      out.pushObject([&] { addCollection(out, visit, *collection); });
    }
  });
  out.add("leftOut", std::max(count - kMostCollections, 0));
  return jsonResponse(out.finish());
}

HttpResponse runQuery(Visit& visit) {
  const Document body = visit.body();
  std::string_view name;
  Value query = DocView();
  bool explains = false;
  readArguments("", body.view(), {required("namespace", name), {"query", query}, {"explain", explains}});
  const Namespace ns = Namespace::parse(name);
  Builder command;
  addReading(command, ns.collection(), query);
  Builder out;
  if (explains) {
    const Document reply =
        visit.run(ns.database(), Document::of({{"explain", command.finish()}, {"verbosity", "executionStats"}}).view());
    for (const std::string_view field : {"queryPlanner", "executionStats", "stages"}) out.add(field, reply[field]);
    return jsonResponse(out.finish());
  }
  const Document reply = visit.run(ns.database(), command.finish());
  const DocView cursor = reply["cursor"].asDocument();
  // What did not fit into one batch is not shown.
  if (cursor["id"].isTruthy()) visit.node.cursors.kill(cursor["id"].asInt64(), [](const Cursor&) {});
  return jsonResponse(Document::of({{"documents", cursor["firstBatch"]}}).view());
}

}  // namespace mayfly
