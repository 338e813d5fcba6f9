#include "query/write/expiry.hpp"

#include "core/builder.hpp"
#include "query/write/modify.hpp"
#include "storage/engine.hpp"
#include "storage/live_workspace.hpp"

namespace mayfly {
namespace {

constexpr int64_t kMostPerPass = 10'000;
// A document that a transaction holds is left for a later pass.
constexpr int64_t kLongestPassMillis = 250;

struct ExpiringIndex {
  Ref<const Schema> schema;
  const IndexDefinition& index;
};

std::vector<ExpiringIndex> expiringIndexes(const Snapshot& snapshot) {
  std::vector<ExpiringIndex> found;
  for (const Collection* collection : snapshot.allCollections()) {
    for (const auto& index : collection->schema().indexes) {
      if (index->expireAfterSeconds && index->kind == IndexKind::Ordered)
        found.push_back({collection->schemaRef(), *index});
    }
  }
  return found;
}

int64_t expire(Engine& engine, const ExpiringIndex& expiring, Date now, std::optional<int64_t> limit,
               Operation& operation) {
  const auto& [schema, index] = expiring;
  Builder expired;
  expired.addObject(index.fields.front().path, {{"$lte", Date{now.millis - *index.expireAfterSeconds * 1000}}});
  QueryContext context(operation);
  const PredicatePtr filter = parseFilter(expired.finish(), context);
  LiveWorkspace workspace(engine);
  // The hint confines a partial index to its own documents.
  const ModifyRequest request{.query = {.ns = schema->ns,
                                        .filter = filter.get(),
                                        .limit = limit,
                                        .hint = index.name,
                                        .seesHiddenIndexes = true},
                              .multi = true};
  return modifyDocuments({workspace, operation, engine.clock(), schema->ns}, request, context).modified;
}

int64_t expireBriefly(Engine& engine, const ExpiringIndex& expiring, Date now, Operation& operation) {
  operation.setDeadline(Instant::now().plusMillis(kLongestPassMillis));
  try {
    return expire(engine, expiring, now, kMostPerPass, operation);
  } catch (const Error&) {
    // Out of time, or the catalog has changed: the next pass starts afresh.
    return 0;
  }
}

bool isInCatalog(const Engine& engine, const Ref<const Schema>& schema) {
  return engine.latest()->findUnchanged(schema) != nullptr;
}

}  // namespace

int64_t deleteSomeExpired(Engine& engine, Date now, Operation& operation) {
  const auto indexes = expiringIndexes(*engine.latest());
  int64_t deleted = 0;
  for (const ExpiringIndex& expiring : indexes) deleted += expireBriefly(engine, expiring, now, operation);
  return deleted;
}

int64_t deleteAllExpired(Engine& engine, Date now, Operation& operation) {
  int64_t deleted = 0;
  for (bool isOutdated = true; std::exchange(isOutdated, false);) {
    const auto indexes = expiringIndexes(*engine.latest());
    for (const ExpiringIndex& expiring : indexes) {
      try {
        deleted += expire(engine, expiring, now, std::nullopt, operation);
      } catch (const Error&) {
        if (isInCatalog(engine, expiring.schema)) throw;
      }
      isOutdated = isOutdated || !isInCatalog(engine, expiring.schema);
    }
  }
  return deleted;
}

}  // namespace mayfly
