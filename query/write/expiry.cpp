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

int64_t expireByIndex(Engine& engine, const Schema& schema, const IndexDefinition& index, Date cutoff,
                      Operation& operation) {
  Builder expired;
  expired.addObject(index.fields.front().path, {{"$lte", cutoff}});
  QueryContext context(operation);
  const PredicatePtr filter = parseFilter(expired.finish(), context);
  LiveWorkspace workspace(engine);
  // The hint confines a partial index to its own documents.
  const ModifyRequest request{.query = {.ns = schema.ns,
                                        .filter = filter.get(),
                                        .limit = kMostPerPass,
                                        .hint = index.name,
                                        .seesHiddenIndexes = true},
                              .multi = true};
  operation.setDeadline(Instant::now().plusMillis(kLongestPassMillis));
  try {
    return modifyDocuments({workspace, operation, engine.clock(), schema.ns}, request, context).modified;
  } catch (const Error&) {
    // Out of time, or the catalog has changed: the next pass starts afresh.
    return 0;
  }
}

}  // namespace

int64_t deleteExpired(Engine& engine, Date now, Operation& operation) {
  std::vector<Ref<const Schema>> schemas;
  for (const auto snapshot = engine.latest(); const Collection* collection : snapshot->allCollections())
    schemas.push_back(collection->schemaRef());
  int64_t deleted = 0;
  for (const auto& schema : schemas) {
    for (const auto& index : schema->indexes) {
      if (const auto seconds = index->expireAfterSeconds; seconds && index->kind == IndexKind::Ordered)
        deleted += expireByIndex(engine, *schema, *index, {now.millis - *seconds * 1000}, operation);
    }
  }
  return deleted;
}

}  // namespace mayfly
