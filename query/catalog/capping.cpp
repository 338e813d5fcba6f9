// Catalog's capped copies of a collection. They are filled beside other writers, without the lock.
#include "core/text.hpp"
#include "query/catalog/catalog.hpp"
#include "query/catalog/collection_options.hpp"
#include "query/catalog/temporary.hpp"
#include "query/views/views.hpp"

namespace mayfly {
namespace {

const Collection& existing(const Snapshot& snapshot, const Namespace& ns) {
  refuseView(snapshot, ns);
  const Collection* collection = snapshot.find(ns);
  if (collection == nullptr) fail(ErrorCode::NamespaceNotFound, "source collection {} does not exist", ns.text());
  return *collection;
}

Ref<Schema> cappedLike(const Schema& source, const Namespace& ns, int64_t bytes, Operation& operation) {
  return withChangedOptions(source, ns, Document::of({{"capped", true}, {"size", bytes}}).view(), operation);
}

class CappedCopy {
 public:
  CappedCopy(Workspace& workspace, Operation& operation, Ref<const Schema> schema)
      : workspace_(workspace), operation_(operation), schema_(std::move(schema)) {
    const Namespace& to = schema_->ns;
    workspace.changeCatalog(operation, [&](const Snapshot& snapshot) {
      if (snapshot.find(to) != nullptr || findView(snapshot, to))
        fail(ErrorCode::NamespaceExists, "collection {} already exists", to.text());
      return std::vector{creationStep(snapshot, schema_)};
    });
  }

  const Ref<const Schema>& schema() const { return schema_; }

  // Costs by what has changed since the last call.
  void catchUp(const Records& source) {
    Records::compareVersions(copied_, source, [&](RecordId, const Document* before, const Document* after) {
      operation_.tickBytes(after != nullptr ? after->size() : 0);
      if (before == nullptr) {
        pending_.emplace_back(*schema_, 0, Document(), *after);
        pendingBytes_ += after->size();
        if (pending_.size() == kMostWritesPerCommit || pendingBytes_ >= kMostBytesPerCommit) flush();
      } else if (after == nullptr || !before->isSameAs(*after)) {
        replace(*before, after != nullptr ? *after : Document());
      }
    });
    flush();
    copied_ = source;
  }

 private:
  void replace(const Document& before, const Document& after) {
    flush();
    const auto snapshot = workspace_.snapshot();
    const Collection& copy = existing(*snapshot, schema_->ns);
    // The cap may have pushed it out.
    if (const auto record = copy.findById(before["_id"]))
      pending_.emplace_back(*schema_, *record, *copy.records().find(*record), after);
  }

  void flush() {
    if (!pending_.empty() && workspace_.write(operation_, schema_, pending_, {}).applied < pending_.size())
      fail(ErrorCode::ConflictingOperationInProgress, "{} was changed while being filled", schema_->ns.text());
    pending_.clear();
    pendingBytes_ = 0;
  }

  Workspace& workspace_;
  Operation& operation_;
  Ref<const Schema> schema_;
  Records copied_;
  std::vector<RecordWrite> pending_;
  size_t pendingBytes_ = 0;
};

}  // namespace

void Catalog::cloneAsCapped(const Namespace& from, const Namespace& to, int64_t bytes) {
  const auto snapshot = workspace_.snapshot();
  const Collection& source = existing(*snapshot, from);
  checkWritableNamespace(to);
  CappedCopy(workspace_, operation_, cappedLike(source.schema(), to, bytes, operation_)).catchUp(source.records());
}

void Catalog::convertToCapped(const Namespace& ns, int64_t bytes) {
  const Ref<const Schema> original = existing(*workspace_.snapshot(), ns).schemaRef();
  if (ns.isSystem()) fail(ErrorCode::BadValue, "{} cannot be converted", ns.text());
  // mongod needs room for a temporary name of this shape.
  checkWritableNamespace(Namespace(ns.database(), fmt::format("tmpXXXXX.convertToCapped.{}", ns.collection())));
  CappedCopy copy(
      workspace_, operation_,
      temporaryLike(*cappedLike(*original, ns, bytes, operation_), "convertToCapped", *workspace_.snapshot()));
  const Namespace& temporary = copy.schema()->ns;
  dropUnlessFinished(workspace_, operation_, temporary, [&] {
    // The copy takes the original's place only at a moment when it lacks no write.
    for (bool replaced = false; !replaced;) {
      const auto snapshot = workspace_.snapshot();
      const Collection& source = existing(*snapshot, ns);
      if (source.schemaRef() != original || existing(*snapshot, temporary).schemaRef() != copy.schema())
        fail(ErrorCode::ConflictingOperationInProgress, "{} was changed while being converted", ns.text());
      copy.catchUp(source.records());
      workspace_.changeCatalog(operation_, [&](const Snapshot& latest) {
        replaced = latest.find(ns) == &source && existing(latest, temporary).schemaRef() == copy.schema();
        return replaced ? renamingSteps(copy.schema(), ns, &source) : std::vector<CatalogStep>();
      });
    }
  });
}

}  // namespace mayfly
