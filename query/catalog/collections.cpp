// Catalog's changes to whole collections.
#include "core/builder.hpp"
#include "core/compare.hpp"
#include "core/text.hpp"
#include "query/catalog/catalog.hpp"
#include "query/catalog/collection_options.hpp"
#include "query/views/views.hpp"

namespace mayfly {
namespace {

using Steps = std::vector<CatalogStep>;

void checkRenamable(const Namespace& ns) {
  if (ns.isSystem()) fail(ErrorCode::IllegalOperation, "renaming from or to {} is not allowed", ns.text());
  try {
    checkWritableNamespace(ns);
  } catch (const Error& error) {
    throw Error(ErrorCode::IllegalOperation, error.message());
  }
}

CatalogStep dropStep(const Collection& collection) { return {{ChangeKind::Drop, collection.schemaRef()}}; }

}  // namespace

void checkDatabaseCase(const Snapshot& snapshot, std::string_view database) {
  for (const std::string_view existing : snapshot.databases()) {
    if (existing != database && equalIgnoringCase(existing, database)) {
      fail(ErrorCode::DatabaseDifferCase,
           "db already exists with different case already have: [{}] trying to create [{}]", existing, database);
    }
  }
}

Document describeCreation(const Schema& schema) {
  Builder description;
  description.addAll(schema.options.view());
  if (!schema.clustered) description.add("idIndex", schema.indexes.front()->spec.view());
  return Document(description.finish());
}

CatalogStep creationStep(const Snapshot& snapshot, const Ref<const Schema>& schema) {
  checkDatabaseCase(snapshot, schema->ns.database());
  refuseView(snapshot, schema->ns);
  return {{.kind = ChangeKind::Create, .schema = schema, .detail = describeCreation(*schema)}};
}

Steps renamingSteps(const Ref<const Schema>& source, const Namespace& to, const Collection* replaced) {
  auto renamed = makeRef<Schema>(*source);
  renamed->ns = to;
  Builder description;
  description.addObject("to", {{"db", to.database()}, {"coll", to.collection()}});
  Steps steps;
  if (replaced != nullptr) {
    description.add("dropTarget", replaced->schema().uuid);
    steps.push_back(dropStep(*replaced));
  }
  steps.push_back({{.kind = ChangeKind::Rename,
                    .schema = renamed,
                    .formerSchema = source,
                    .detail = Document(description.finish())}});
  return steps;
}

Steps databaseDropSteps(const Snapshot& snapshot, std::string_view database) {
  Steps steps;
  for (const Collection* collection : snapshot.collectionsOf(database)) steps.push_back(dropStep(*collection));
  auto whole = makeRef<Schema>();
  whole->ns = Namespace(database, "");
  if (!steps.empty()) steps.push_back({{ChangeKind::DropDatabase, std::move(whole)}});
  return steps;
}

void Catalog::create(const Ref<const Schema>& schema) {
  workspace_.changeCatalog(operation_, [&](const Snapshot& snapshot) {
    const Collection* existing = snapshot.find(schema->ns);
    if (findView(snapshot, schema->ns)) fail(ErrorCode::NamespaceExists, "{} is a view", schema->ns.text());
    if (existing == nullptr) return Steps{creationStep(snapshot, schema)};
    if (compareValues(existing->schema().options.view(), schema->options.view()) != 0) {
      fail(ErrorCode::NamespaceExists, "namespace {} already exists, but with different options: {}", schema->ns.text(),
           describe(existing->schema().options.view()));
    }
    if (workspace_.isTransaction())
      fail(ErrorCode::NamespaceExists, "Collection {} already exists.", schema->ns.text());
    return Steps();
  });
}

bool Catalog::createImplicitly(const Namespace& ns) {
  const Ref<const Schema> schema = parseCollectionOptions(ns, {}, operation_);
  bool missing = false;
  workspace_.changeCatalog(operation_, [&](const Snapshot& snapshot) {
    missing = snapshot.find(ns) == nullptr;
    return missing ? Steps{creationStep(snapshot, schema)} : Steps();
  });
  return missing;
}

Ref<const Schema> Catalog::drop(const Namespace& ns) {
  Ref<const Schema> dropped;
  workspace_.changeCatalog(operation_, [&](const Snapshot& snapshot) {
    const Collection* collection = snapshot.find(ns);
    dropped = collection != nullptr ? collection->schemaRef() : Ref<const Schema>();
    return collection != nullptr ? Steps{dropStep(*collection)} : Steps();
  });
  return dropped;
}

void Catalog::dropDatabase(std::string_view database) {
  workspace_.changeCatalog(operation_, [&](const Snapshot& snapshot) { return databaseDropSteps(snapshot, database); });
}

void Catalog::rename(const Namespace& from, const Namespace& to, bool dropTarget) {
  if (from == to) fail(ErrorCode::IllegalOperation, "Can't rename a collection to itself");
  checkRenamable(from);
  checkRenamable(to);
  workspace_.changeCatalog(operation_, [&](const Snapshot& snapshot) {
    const Collection* source = snapshot.find(from);
    const Collection* target = snapshot.find(to);
    refuseView(snapshot, from);
    if (source == nullptr) fail(ErrorCode::NamespaceNotFound, "Source collection {} does not exist", from.text());
    if (findView(snapshot, to)) fail(ErrorCode::NamespaceExists, "a view already exists with that name: {}", to.text());
    if (target != nullptr && !dropTarget) fail(ErrorCode::NamespaceExists, "target namespace exists");
    checkDatabaseCase(snapshot, to.database());
    return renamingSteps(source->schemaRef(), to, target);
  });
}

}  // namespace mayfly
