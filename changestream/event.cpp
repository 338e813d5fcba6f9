#include "changestream/event.hpp"

#include "query/update/description.hpp"
#include "storage/engine.hpp"

namespace mayfly {
namespace {

std::string_view operationType(const Change& change) {
  switch (change.kind) {
    case ChangeKind::Insert: return "insert";
    case ChangeKind::Update: return change.detail ? "update" : "replace";
    case ChangeKind::Delete: return "delete";
    case ChangeKind::Create: return "create";
    case ChangeKind::Drop: return "drop";
    case ChangeKind::Rename: return "rename";
    case ChangeKind::CreateIndexes: return "createIndexes";
    case ChangeKind::DropIndexes: return "dropIndexes";
    case ChangeKind::Modify: return "modify";
    case ChangeKind::DropDatabase: break;
  }
  return "dropDatabase";
}

void addNamespace(Builder& out, std::string_view name, const Namespace& ns) {
  out.addObject(name, {{"db", ns.database()}, {"coll", ns.collection().empty() ? Value() : Value(ns.collection())}});
}

// The log always has both images, but mongod shows them only where the collection asks for that.
Value imageOrNull(const Change& change, const Document& image, ImageMode mode, std::string_view which) {
  if (change.schema->exposesImages) return image.value();
  if (mode != ImageMode::Required) return Value::null();
  fail(ErrorCode::NoMatchingDocument,
       "Change stream was configured to require a {0} for all update, delete and replace events, but the {0} was not "
       "found for an event on {1}",
       which, change.ns().text());
}

void addLookedUp(const Change& change, const Engine& engine, Builder& out) {
  const auto snapshot = engine.committed();
  const Collection* collection = snapshot->find(change.ns());
  const bool isSame = collection != nullptr && collection->schema().uuid == change.schema->uuid;
  const auto record = isSame ? collection->findById(change.after["_id"]) : std::nullopt;
  out.add("fullDocument", record ? collection->records().find(*record)->value() : Value::null());
}

void addRecordFields(const Change& change, const StreamOptions& options, const Engine& engine, Builder& out) {
  if (!change.detail) {
    out.add("fullDocument", change.after.value());
  } else if (options.fullDocument == ImageMode::Lookup) {
    addLookedUp(change, engine, out);
  } else if (options.fullDocument != ImageMode::Off) {
    out.add("fullDocument", imageOrNull(change, change.after, options.fullDocument, "post-image"));
  }
  addNamespace(out, "ns", change.ns());
  out.addObject("documentKey", {{"_id", (change.after ? change.after : change.before)["_id"]}});
  if (change.detail)
    out.addObject("updateDescription", [&] { describeUpdate(change.detail.view(), options.expandedEvents, out); });
  if (change.before && options.beforeChange != ImageMode::Off) {
    out.add("fullDocumentBeforeChange", imageOrNull(change, change.before, options.beforeChange, "pre-image"));
  }
}

void addSession(const SessionRecord& record, Builder& out) {
  out.add("txnNumber", record.txnNumber);
  out.addObject("lsid", {{"id", record.session}, {"uid", kAnonymousUserDigest}});
}

}  // namespace

bool raisesEvent(const LogEntry& entry, uint32_t operation, const StreamOptions& options) {
  const Change& change = entry.changes[operation];
  switch (change.kind) {
    case ChangeKind::Rename: return options.covers(change.ns()) || options.covers(change.schema->ns);
    case ChangeKind::Drop:
      // A rename's own event tells of the target that it replaces.
      return options.covers(change.ns()) && entry.changes.back().kind != ChangeKind::Rename;
    default:
      return options.covers(change.ns()) &&
             (change.isRecordChange() || change.kind == ChangeKind::DropDatabase || options.expandedEvents);
  }
}

bool invalidates(const Change& change, const StreamOptions& options) {
  if (options.watchesCollection()) return change.kind == ChangeKind::Drop || change.kind == ChangeKind::Rename;
  return change.kind == ChangeKind::DropDatabase && !options.scope.text().empty();
}

void buildEvent(const LogEntry& entry, const ResumeToken& token, const StreamOptions& options, const Engine& engine,
                Builder& out) {
  const Change& change = entry.changes[token.operation];
  if (change.kind == ChangeKind::Rename && !token.isInvalidate) addNamespace(out, "to", change.schema->ns);
  out.addObject("_id", {{"_data", token.text()}});
  if (entry.session && entry.session->isTransaction) addSession(*entry.session, out);
  out.add({{"operationType", token.isInvalidate ? "invalidate" : operationType(change)},
           {"clusterTime", entry.position.timestamp}});
  if (options.expandedEvents && !token.isInvalidate && change.kind != ChangeKind::DropDatabase)
    out.add("collectionUUID", change.schema->uuid);
  out.add("wallTime", entry.wallTime);
  if (token.isInvalidate) return;
  if (change.isRecordChange()) return addRecordFields(change, options, engine, out);

  addNamespace(out, "ns", change.ns());
  if (options.expandedEvents) out.add("operationDescription", change.detail.value());
  if (change.kind == ChangeKind::Create) out.add("nsType", "collection");
}

}  // namespace mayfly
