#include "query/catalog/temporary.hpp"

#include <exception>

#include "query/catalog/catalog.hpp"

namespace mayfly {
namespace {

constexpr std::string_view kPrefix = "tmp.";

std::string termSuffix(const Snapshot& latest) { return fmt::format(".{}", latest.position.term); }

}  // namespace

// No user's collection has its own UUID in its name by chance.
bool isTemporary(const Schema& schema) {
  const std::string_view name = schema.ns.collection();
  return name.starts_with(kPrefix) && name.find(schema.uuid.text()) != std::string_view::npos;
}

Ref<Schema> temporaryLike(const Schema& model, std::string_view purpose, const Snapshot& latest) {
  auto schema = makeRef<Schema>(model);
  schema->uuid = Uuid::generate();
  schema->ns = Namespace(model.ns.database(),
                         fmt::format("{}{}.{}{}", kPrefix, purpose, schema->uuid.text(), termSuffix(latest)));
  return schema;
}

void dropUnlessFinished(Workspace& workspace, Operation& operation, const Namespace& temporary,
                        const std::function<void()>& finish) {
  std::exception_ptr failure;
  try {
    return finish();
  } catch (...) {
    failure = std::current_exception();
  }
  // The command's own operation may have been killed.
  Operation cleanUp(operation.runner());
  Catalog(workspace, cleanUp).drop(temporary);
  std::rethrow_exception(failure);
}

void dropAbandonedTemporaries(Workspace& workspace, Operation& operation) {
  const auto latest = workspace.snapshot();
  for (const Collection* collection : latest->allCollections()) {
    const Schema& schema = collection->schema();
    if (isTemporary(schema) && !schema.ns.collection().ends_with(termSuffix(*latest)))
      Catalog(workspace, operation).drop(schema.ns);
  }
}

}  // namespace mayfly
