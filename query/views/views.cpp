#include "query/views/views.hpp"

#include <map>

#include "core/compare.hpp"
#include "core/limits.hpp"
#include "query/catalog/catalog.hpp"
#include "query/catalog/collection_options.hpp"
#include "query/pipeline/pipeline.hpp"
#include "query/plan/plan.hpp"

namespace mayfly {
namespace {

constexpr int kMaxViewDepth = 20;

Namespace catalogOf(const Namespace& ns) { return {ns.database(), kViewCatalog}; }

// Only `admin` lets users write such a collection themselves.
bool isDefinition(const Document& stored) {
  return stored["_id"].isString() && stored["viewOn"].isString() && stored["pipeline"].isArray();
}

[[noreturn]] void failTooDeep() {
  fail(ErrorCode::ViewDepthLimitExceeded, "View depth limit exceeded; maximum depth is {}", kMaxViewDepth);
}

// The names that a view reads.
std::vector<std::string> dependenciesOf(const View& view) {
  std::vector<std::string> names{std::string(view.source().collection())};
  forEachStage(view.pipeline(), [&](const Field& stage) {
    const bool isUnion = stage.name == "$unionWith";
    if (!isUnion && stage.name != "$lookup" && stage.name != "$graphLookup") return;
    const Value name = stage.value.isObject() ? stage.value.asDocument()[isUnion ? "coll" : "from"] : stage.value;
    if (name.isString()) names.emplace_back(name.asString());
  });
  return names;
}

// The views of a database as they would be after a change.
class ViewGraph {
 public:
  ViewGraph(const Snapshot& snapshot, const View& changed, Operation& operation) : operation_(operation) {
    for (const View& view : viewsOf(snapshot, changed.ns().database())) add(view);
    add(changed);
  }

  // Throws for a cycle, for mixed collations, and past the limits of depth and size.
  void check() {
    for (auto& [name, node] : nodes_) measure(node, 1);
  }

 private:
  struct Node {
    View view;
    bool isOnPath = false;
    // Of it and all that it reads. Zero until measured.
    int depth = 0;
    size_t bytes = 0;
  };

  void add(const View& view) { nodes_.insert_or_assign(std::string(view.ns().collection()), Node{view}); }

  void measure(Node& node, int level) {
    if (node.isOnPath) fail(ErrorCode::GraphContainsCycle, "View cycle detected at {}", node.view.ns().text());
    if (node.depth != 0) return;
    if (level > kMaxViewDepth) failTooDeep();
    operation_.tick();
    node.isOnPath = true;
    int below = 0;
    for (const std::string& name : dependenciesOf(node.view)) {
      const auto found = nodes_.find(name);
      if (found == nodes_.end()) continue;
      Node& read = found->second;
      if (read.view.collation().bytes() != node.view.collation().bytes()) {
        fail(ErrorCode::OptionNotSupportedOnView, "View {} has conflicting collation with view {}",
             node.view.ns().text(), read.view.ns().text());
      }
      measure(read, level + 1);
      below = std::max(below, read.depth);
      node.bytes += read.bytes;
    }
    node.isOnPath = false;
    node.depth = below + 1;
    node.bytes += node.view.pipeline().asDocument().size();
    if (node.depth > kMaxViewDepth) failTooDeep();
    if (node.bytes > kMaxDocumentBytes)
      fail(ErrorCode::ViewPipelineMaxSizeExceeded, "View pipeline exceeds maximum size of {} bytes", kMaxDocumentBytes);
  }

  Operation& operation_;
  std::map<std::string, Node> nodes_;
};

View define(const Namespace& ns, std::string_view viewOn, ArrayView pipeline, DocView collation) {
  if (viewOn.empty()) fail(ErrorCode::BadValue, "'viewOn' cannot be empty");
  Namespace::checked(ns.database(), viewOn);
  Builder stored;
  stored.add({{"_id", ns.text()}, {"viewOn", viewOn}});
  stored.addArray("pipeline", [&] {
    for (const Value stage : pipeline) {
      if (stage.isNullish()) continue;
      if (!stage.isObject()) failWrongType({"view", "pipeline"}, stage, "object");
      stored.push(stage);
    }
  });
  if (!collation.empty()) stored.add("collation", collation);
  return View(Document(stored.finish()));
}

void checkDefinition(const View& view, const WriteTarget& target) {
  Reader reader(target.workspace.snapshot());
  ViewGraph(reader.snapshot(), view, target.operation).check();
  QueryContext context(target.operation);
  context.reader = &reader;
  context.collator = Collator::parse(view.collation());
  const Pipeline parsed(view.pipeline(), view.source(), PipelineUse::View, context);
}

// Either may be null. False if the stored definition is no longer `before`.
bool replaceDefinition(const WriteTarget& target, const Document& before, const Document& after) {
  const auto snapshot = target.workspace.snapshot();
  const Collection* catalog = snapshot->find(catalogOf(target.ns));
  if (catalog == nullptr) return false;
  const auto record = catalog->findById(target.ns.text());
  if (record.has_value() != static_cast<bool>(before)) return false;
  RecordWrite write(catalog->schema(), record.value_or(0), before, after);
  return target.workspace.write(target.operation, catalog->schemaRef(), {&write, 1}, {}).applied == 1;
}

[[noreturn]] void failTaken(const Namespace& ns) {
  fail(ErrorCode::NamespaceExists, "namespace {} already exists, but with different options", ns.text());
}

}  // namespace

Document View::options() const {
  return Document::of({{"viewOn", stored_["viewOn"]}, {"pipeline", pipeline()}, {"collation", stored_["collation"]}});
}

std::optional<View> findView(const Snapshot& snapshot, const Namespace& ns) {
  const Collection* catalog = snapshot.find(catalogOf(ns));
  const auto record = catalog != nullptr ? catalog->findById(ns.text()) : std::nullopt;
  if (!record) return std::nullopt;
  const Document& stored = *catalog->records().find(*record);
  return isDefinition(stored) ? std::optional(View(stored)) : std::nullopt;
}

std::vector<View> viewsOf(const Snapshot& snapshot, std::string_view database) {
  std::vector<View> views;
  const Collection* catalog = snapshot.find(Namespace(database, kViewCatalog));
  if (catalog == nullptr) return views;
  for (auto at = catalog->records().first(); at.valid(); at.next()) {
    if (isDefinition(at.value())) views.emplace_back(at.value());
  }
  return views;
}

void refuseView(const Snapshot& snapshot, const Namespace& ns) {
  if (snapshot.find(ns) == nullptr && findView(snapshot, ns))
    fail(ErrorCode::CommandNotSupportedOnView, "Namespace {} is a view, not a collection", ns.text());
}

ResolvedName::ResolvedName(const Snapshot& snapshot, Namespace name, Arena& arena) : ns(std::move(name)) {
  for (int depth = 1; snapshot.find(ns) == nullptr; ++depth) {
    const auto view = findView(snapshot, ns);
    if (!view) break;
    if (depth >= kMaxViewDepth) failTooDeep();
    if (!collation) collation = arena.copy(view->collation());
    const std::vector<Value> earlier = stagesOf(arena.copy(Value(view->pipeline())));
    stages.insert(stages.begin(), earlier.begin(), earlier.end());
    ns = view->source();
  }
}

void ResolvedName::checkCollation(const Collator* collator) const {
  if (collation && collation->bytes() != (collator != nullptr ? collator->spec() : DocView()).bytes())
    fail(ErrorCode::OptionNotSupportedOnView, "Cannot override a view's default collation");
}

void createView(const WriteTarget& target, std::string_view viewOn, ArrayView pipeline, const Collator* collator) {
  if (target.ns.isSystem()) fail(ErrorCode::InvalidNamespace, "View name cannot start with 'system.'");
  if (target.workspace.isTransaction())
    fail(ErrorCode::OperationNotSupportedInTransaction, "Cannot create a view in a multi-document transaction.");
  const View view = define(target.ns, viewOn, pipeline, collator != nullptr ? collator->spec() : DocView());
  const Document stored = target.prepareInsert(view.stored().view());
  for (bool isStored = false; !isStored; isStored = replaceDefinition(target, {}, stored)) {
    target.operation.tick();
    const auto snapshot = target.workspace.snapshot();
    if (snapshot->find(target.ns) != nullptr) failTaken(target.ns);
    if (const Collection* catalog = snapshot->find(catalogOf(target.ns));
        catalog != nullptr && catalog->findById(target.ns.text())) {
      const auto existing = findView(*snapshot, target.ns);
      if (!existing || compareValues(existing->stored().view(), stored.view()) != 0) failTaken(target.ns);
      return;
    }
    checkDefinition(view, target);
    createViewCatalog(target);
  }
  // Making a collection looks for a view under the writer lock, so only one that came just before can have this name.
  if (target.workspace.snapshot()->find(target.ns) == nullptr) return;
  dropView(target);
  failTaken(target.ns);
}

void createViewCatalog(const WriteTarget& target) {
  // Under a name that users may create.
  const Ref<Schema> schema = parseCollectionOptions(Namespace(target.ns.database(), "views"), {}, target.operation);
  schema->ns = catalogOf(target.ns);
  Catalog(target.workspace, target.operation).create(schema);
}

void modifyView(const WriteTarget& target, std::optional<std::string_view> viewOn, std::optional<ArrayView> pipeline) {
  while (true) {
    target.operation.tick();
    const auto before = findView(*target.workspace.snapshot(), target.ns);
    if (!before) fail(ErrorCode::NamespaceNotFound, "ns does not exist: {}", target.ns.text());
    const View after = define(target.ns, viewOn.value_or(before->stored()["viewOn"].asString()),
                              pipeline.value_or(before->pipeline()), before->collation());
    checkDefinition(after, target);
    if (replaceDefinition(target, before->stored(), target.prepareInsert(after.stored().view()))) return;
  }
}

bool dropView(const WriteTarget& target) {
  while (const auto view = findView(*target.workspace.snapshot(), target.ns)) {
    if (replaceDefinition(target, view->stored(), {})) return true;
    target.operation.tick();
  }
  return false;
}

}  // namespace mayfly
