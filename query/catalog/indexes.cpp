// Catalog's changes to indexes.
#include <span>

#include "core/arguments.hpp"
#include "core/builder.hpp"
#include "core/text.hpp"
#include "query/catalog/catalog.hpp"
#include "query/catalog/collection_options.hpp"
#include "query/catalog/index_spec.hpp"
#include "storage/index_build.hpp"

namespace mayfly {
namespace {

using Definitions = std::vector<Ref<const IndexDefinition>>;

constexpr size_t kMostIndexes = 64;
// A build catches up without the lock until a round is this short, or until it seems that none will be.
constexpr size_t kShortRound = 64;
constexpr int kMostRounds = 32;

Change indexChange(ChangeKind kind, Ref<const Schema> after, Ref<const Schema> before,
                   std::span<const Ref<const IndexDefinition>> indexes) {
  Builder description;
  description.addArray("indexes", [&] {
    for (const auto& index : indexes) description.push(index->spec.view());
  });
  return {.kind = kind,
          .schema = std::move(after),
          .formerSchema = std::move(before),
          .detail = Document(description.finish())};
}

Ref<const Schema> withIndexes(const Schema& schema, ArrayView specs, bool ignoreUnknownOptions, Operation& operation) {
  auto extended = makeRef<Schema>(schema);
  for (const Value spec : specs) {
    if (!spec.isObject()) failWrongType({"createIndexes", "indexes"}, spec, "object");
    auto index = parseIndexSpec(spec.asDocument(), schema.collator, operation, ignoreUnknownOptions);
    if (!hasIndex(*extended, *index)) extended->indexes.push_back(std::move(index));
    if (extended->indexes.size() > kMostIndexes)
      fail(ErrorCode::CannotCreateIndex, "add index fails, too many indexes for {}", schema.ns.text());
  }
  return extended;
}

// Moves the selected indexes out of `schema`.
void takeSelected(Schema& schema, Value select, Definitions& taken) {
  if (!select.isString() && !select.isObject())
    failWrongType({"dropIndexes", "index"}, select, "[string, object, array]");
  const auto at = findIndex(schema, select);
  if (!at && select.isString()) fail(ErrorCode::IndexNotFound, "index not found with name [{}]", select.asString());
  if (!at) fail(ErrorCode::IndexNotFound, "can't find index with key: {}", describe(select));
  if (*at == 0 && schema.clustered) fail(ErrorCode{5979800}, "It is illegal to drop the clusteredIndex");
  if (*at == 0) fail(ErrorCode::InvalidOptions, "cannot drop _id index");
  taken.push_back(schema.indexes[*at]);
  schema.indexes.erase(schema.indexes.begin() + static_cast<std::ptrdiff_t>(*at));
}

}  // namespace

Catalog::IndexCounts Catalog::createIndexes(const Namespace& ns, ArrayView specs, bool ignoreUnknownOptions) {
  if (specs.empty()) fail(ErrorCode::BadValue, "Must specify at least one index to create");
  while (true) {
    Ref<const Schema> before;
    if (const auto snapshot = workspace_.snapshot(); const Collection* collection = snapshot->find(ns))
      before = collection->schemaRef();
    const bool creates = !before;
    if (creates) before = parseCollectionOptions(ns, {}, operation_);
    const Ref<const Schema> after = withIndexes(*before, specs, ignoreUnknownOptions, operation_);
    const auto added = std::span(after->indexes).subspan(before->indexes.size());
    const IndexCounts counts{before->countedIndexes(), after->countedIndexes(), creates};
    if (added.empty() && !creates) return counts;

    std::vector<IndexBuild> builds;
    for (const auto& definition : added) builds.emplace_back(ns, definition);
    for (int round = 0; round < kMostRounds; ++round) {
      const auto snapshot = workspace_.snapshot();
      const Collection* collection = snapshot->findUnchanged(before);
      size_t changed = 0;
      for (IndexBuild& build : builds)
        changed = collection != nullptr ? build.catchUp(collection->records(), &operation_) : 0;
      if (changed <= kShortRound) break;
    }

    bool published = false;
    workspace_.changeCatalog(operation_, [&](const Snapshot& snapshot) {
      std::vector<CatalogStep> steps;
      const Collection* collection = snapshot.findUnchanged(before);
      published = creates ? snapshot.find(ns) == nullptr : collection != nullptr;
      if (published && creates) steps.push_back(creationStep(snapshot, before));
      if (!published || added.empty()) return steps;
      steps.push_back({indexChange(ChangeKind::CreateIndexes, after, before, added)});
      for (IndexBuild& build : builds) {
        if (!creates) build.catchUp(collection->records(), nullptr);
        steps.back().built.push_back(build.index());
      }
      return steps;
    });
    if (published) return counts;
  }
}

size_t Catalog::dropIndexes(const Namespace& ns, Value select) {
  size_t had = 0;
  workspace_.changeCatalog(operation_, [&](const Snapshot& snapshot) {
    const Collection* collection = snapshot.find(ns);
    if (collection == nullptr) fail(ErrorCode::NamespaceNotFound, "ns not found {}", ns.text());
    auto after = makeRef<Schema>(collection->schema());
    had = after->countedIndexes();
    Definitions taken;
    if (select.isString() && select.asString() == "*") {
      while (after->indexes.size() > 1) takeSelected(*after, after->indexes.back()->name, taken);
    } else if (select.isArray()) {
      for (const Value name : select.asArray()) {
        if (!name.isString()) failWrongType({"dropIndexes", "index"}, name, "string");
        takeSelected(*after, name, taken);
      }
    } else {
      takeSelected(*after, select, taken);
    }
    std::vector<CatalogStep> steps;
    if (!taken.empty()) steps.push_back({indexChange(ChangeKind::DropIndexes, after, collection->schemaRef(), taken)});
    return steps;
  });
  return had;
}

}  // namespace mayfly
