// $out and $merge. They read a snapshot, so they never meet their own writes.

#include <algorithm>

#include "core/arguments.hpp"
#include "core/text.hpp"
#include "query/catalog/catalog.hpp"
#include "query/catalog/collection_options.hpp"
#include "query/catalog/temporary.hpp"
#include "query/expression/names.hpp"
#include "query/expression/parser.hpp"
#include "query/pipeline/host.hpp"
#include "query/pipeline/joins/subquery.hpp"
#include "query/pipeline/row_paths.hpp"
#include "query/pipeline/stages/families.hpp"
#include "query/write/insert.hpp"
#include "query/write/modify.hpp"

namespace mayfly {
namespace {

void insertOrThrow(const WriteTarget& target, std::span<const DocView> documents) {
  if (const InsertOutcome outcome = insertDocuments(target, documents, std::nullopt); outcome.error)
    throw Error(*outcome.error);
}

// Does all its work when it is first asked for a row, within one command.
class Writing : public Stage {
 public:
  bool next(Row& /*row*/) final {
    if (!std::exchange(hasRun_, true)) write(context().host->writeTarget(spec().name, ns_));
    return false;
  }

 protected:
  using Stage::Stage;

  void aimAt(Namespace ns, ErrorCode ifSpecial, ErrorCode ifInternal) {
    ns_ = std::move(ns);
    if (ns_.isSystem()) fail(ifSpecial, "{} cannot write to the special collection {}", spec().name, ns_.text());
    if (ns_.isInInternalDatabase()) fail(ifInternal, "{} cannot write to the database {}", spec().name, ns_.database());
    refuseView(*snapshot(), ns_);
  }
  const Namespace& ns() const { return ns_; }
  Ref<const Snapshot> snapshot() const { return context().host->writeTarget(spec().name, ns_).workspace.snapshot(); }
  virtual void write(const WriteTarget& target) = 0;

 private:
  Namespace ns_;
  bool hasRun_ = false;
};

// Fills a new collection that is like the target, and then renames it, so readers see the old data or the new.
class Out final : public Writing {
 public:
  Out(const Field& spec, QueryContext& context) : Writing(spec, context) {
    std::string_view database = context.pipelineSource->database();
    std::string_view collection = spec.value.isString() ? spec.value.asString() : "";
    if (!spec.value.isString()) {
      std::optional<DocView> timeSeries;
      readArguments(spec.name, objectArgument(spec, ErrorCode{16990}),
                    {required("db", database), required("coll", collection), {"timeseries", timeSeries}});
      if (timeSeries) failUnsupported("the option '$out.timeseries'");
    }
    checkDatabaseName(database);
    aimAt(Namespace::checked(database, collection), ErrorCode{17385}, ErrorCode{31321});
  }

 private:
  void write(const WriteTarget& target) override {
    const Ref<const Schema> former = schemaOf(ns());
    if (former && former->capped) fail(ErrorCode{17152}, "$out cannot replace the capped collection {}", ns().text());
    // The target's name is checked only by the rename, as on mongod.
    const Namespace anyName(ns().database(), "plain");
    const auto model = former ? former : Ref<const Schema>(parseCollectionOptions(anyName, {}, target.operation));
    const Ref<const Schema> schema = temporaryLike(*model, "agg_out", *snapshot());
    WriteTarget temporary = target;
    temporary.ns = schema->ns;
    Catalog(target.workspace, target.operation).create(schema);
    dropUnlessFinished(target.workspace, target.operation, temporary.ns, [&] {
      fill(temporary);
      // An insert would have made it anew, without the rows before.
      if (const auto filled = schemaOf(temporary.ns); !filled || filled->uuid != schema->uuid)
        fail(ErrorCode::CommandFailed, "the temporary collection of $out has been dropped");
      if (schemaOf(ns()) != former)
        fail(ErrorCode::CommandFailed, "the options or indexes of {} changed during $out", ns().text());
      Catalog(target.workspace, target.operation).rename(temporary.ns, ns(), true);
    });
  }

  // Null if there is none.
  Ref<const Schema> schemaOf(const Namespace& name) const {
    const auto latest = snapshot();
    const Collection* collection = latest->find(name);
    return collection != nullptr ? collection->schemaRef() : Ref<const Schema>();
  }

  void fill(const WriteTarget& target) {
    Arena copies;
    std::vector<DocView> batch;
    for (Row row; input().next(row);) {
      batch.push_back(copies.copy(row.document));
      if (copies.footprint() < 4 * kMostBytesPerCommit) continue;
      insertOrThrow(target, batch);
      batch.clear();
      copies = Arena();
    }
    insertOrThrow(target, batch);
  }
};

class Merge final : public Writing {
 public:
  Merge(const Field& spec, QueryContext& context) : Writing(spec, context) {
    Value into = spec.value;
    Value on;
    Value whenMatched;
    std::string_view whenNotMatched = "insert";
    std::optional<DocView> let;
    if (!spec.value.isString()) {
      readArguments(spec.name, objectArgument(spec, ErrorCode::TypeMismatch),
                    {required("into", into),
                     {"on", on},
                     {"let", let},
                     {"whenMatched", whenMatched},
                     {"whenNotMatched", whenNotMatched}});
    }
    Namespace target = parseTarget(into);
    parseKeys(on);
    parseModes(whenMatched, whenNotMatched);
    aimAt(std::move(target), ErrorCode{31319}, ErrorCode{31320});
    if (let && !pipeline_) fail(ErrorCode{51199}, "'let' of $merge needs a pipeline as 'whenMatched'");
    parseVariables(let.value_or(DocView()));
    if (!on.isMissing()) checkUniqueIndex();
  }

 private:
  struct Binding {
    std::string_view name;
    ExpressionPtr expression;
  };

  Namespace parseTarget(Value into) const {
    std::string_view database;
    std::string_view collection;
    if (into.isString()) {
      collection = into.asString();
      if (collection.empty()) fail(ErrorCode{5786800}, "'into' of $merge may not be empty");
    } else {
      readArguments("into", objectArgument({"into", into}, ErrorCode{51178}), {{"db", database}, {"coll", collection}});
      if (collection.empty()) fail(ErrorCode{5786801}, "'into' of $merge requires a 'coll'");
    }
    if (database.empty()) database = context().pipelineSource->database();
    checkDatabaseName(database);
    return Namespace::checked(database, collection);
  }

  void parseKeys(Value on) {
    if (on.isMissing()) on = "_id";
    if (!on.isString() && !on.isArray())
      fail(ErrorCode{51186}, "'on' must be a path or an array, not {}", describe(on));
    if (on.isString()) keys_.push_back(on.asString());
    for (const Value path : arrayOrEmpty(on)) {
      if (!path.isString()) fail(ErrorCode{51134}, "'on' takes paths as strings, not {}", describe(path));
      keys_.push_back(path.asString());
    }
    if (keys_.empty()) fail(ErrorCode{51187}, "'on' requires at least one path");
    for (const std::string_view path : keys_) checkFieldPath(path);
    std::sort(keys_.begin(), keys_.end());
    if (const auto twice = std::adjacent_find(keys_.begin(), keys_.end()); twice != keys_.end())
      fail(ErrorCode{31465}, "'on' has the path {} twice", describe(*twice));
  }

  void parseModes(Value whenMatched, std::string_view whenNotMatched) {
    if (whenMatched.isArray()) {
      stagesOf(whenMatched);
      pipeline_ = whenMatched.asArray();
    } else if (!whenMatched.isMissing()) {
      if (!whenMatched.isString()) fail(ErrorCode{51191}, "'whenMatched' must be a string or an array");
      matched_ = whenMatched.asString();
    }
    unmatched_ = whenNotMatched;
    const bool mustInsert = matched_ == "fail" || matched_ == "keepExisting";
    if (!mustInsert && matched_ != "merge" && matched_ != "replace")
      fail(ErrorCode::BadValue, "{} is not a value for 'whenMatched'", describe(matched_));
    if (unmatched_ != "insert" && unmatched_ != "discard" && unmatched_ != "fail")
      fail(ErrorCode::BadValue, "{} is not a value for 'whenNotMatched'", describe(unmatched_));
    if (mustInsert && unmatched_ != "insert")
      fail(ErrorCode{51181}, "'whenMatched: {}' cannot go with 'whenNotMatched: {}'", matched_, unmatched_);
  }

  void parseVariables(DocView let) {
    for (const auto& [name, value] : let) {
      if (name != "new") {
        bindings_.push_back({name, parseExpression(value, context())});
      } else if (!value.isIdenticalTo("$$ROOT")) {
        fail(ErrorCode{51273}, "'let' may not give the variable 'new' another value than $$ROOT");
      }
    }
  }

  void checkUniqueIndex() const {
    const auto latest = snapshot();
    const Collection* collection = latest->find(ns());
    if (collection == nullptr && keys_.size() == 1 && keys_.front() == "_id") return;
    const auto fits = [&](const Ref<const IndexDefinition>& index) {
      std::vector<std::string_view> paths;
      for (const Field& field : index->keyPattern) paths.push_back(field.name);
      std::sort(paths.begin(), paths.end());
      return paths == keys_ && (index->unique || index->name == "_id_") && !index->partialFilter &&
             sameCollation(index->collator.get(), context().collator.get());
    };
    if (collection == nullptr ||
        std::none_of(collection->schema().indexes.begin(), collection->schema().indexes.end(), fits))
      fail(ErrorCode{51183}, "Cannot find index to verify that join fields will be unique");
  }

  // As on mongod, whose writes here are unordered, a document that cannot be written does not stop the others.
  void write(const WriteTarget& target) override {
    std::optional<Error> firstFailure;
    for (Row row; input().next(row);) {
      row.document = withId(row.document);
      const Document filter = filterFor(row.document);
      try {
        writeOne(target, row, filter.view());
      } catch (const Error& error) {
        if (!concernsOneDocument(error.code())) throw;
        if (!firstFailure) firstFailure = error;
      }
    }
    if (firstFailure) throw Error(*firstFailure);
  }

  static bool concernsOneDocument(ErrorCode code) {
    return code == ErrorCode::DuplicateKey || code == ErrorCode::DocumentValidationFailure ||
           code == ErrorCode::ImmutableField || code == ErrorCode::MergeStageNoMatchingDocument;
  }

  DocView withId(DocView document) {
    if (document.has("_id") || !std::binary_search(keys_.begin(), keys_.end(), "_id")) return document;
    identified_.clear();
    identified_.add("_id", ObjectId::generate());
    identified_.addAll(document);
    return identified_.finish();
  }

  Document filterFor(DocView document) const {
    Builder filter;
    for (const std::string_view path : keys_) {
      const Value key = nestedField(document, path);
      if (key.isArray()) fail(ErrorCode{51185}, "the 'on' field '{}' of $merge is an array", path);
      if (key.isNullish()) fail(ErrorCode{51132}, "the 'on' field '{}' of $merge may not be missing or null", path);
      filter.addObject(path, {{"$eq", key}});
    }
    return Document(filter.finish());
  }

  void writeOne(const WriteTarget& target, Row row, DocView filterSpec) {
    if (matched_ == "fail") return insertOrThrow(target, {&row.document, 1});
    Subquery scope(context());
    QueryContext& inner = scope.context();
    const PredicatePtr filter = parseFilter(filterSpec, inner);
    const std::unique_ptr<Update> update = Update::parse(updateFor(row, inner.constants), inner);
    const bool inserts = unmatched_ == "insert";
    ModifyRequest request{.query = {.ns = ns(), .filter = filter.get(), .limit = 1}, .update = update.get()};
    // A pipeline does not apply to a document that it inserts.
    request.upsert = inserts && !pipeline_;
    const ModifyResult result = modifyDocuments(target, request, inner);
    if (result.matched > 0 || result.upserted || unmatched_ == "discard") return;
    if (!inserts) fail(ErrorCode::MergeStageNoMatchingDocument, "$merge found no match for {}", describe(filterSpec));
    insertOrThrow(target, {&row.document, 1});
  }

  Update::Request updateFor(Row row, Arena& arena) const {
    if (matched_ == "replace") return {row.document};
    Builder out;
    if (!pipeline_) {
      out.add(matched_ == "merge" ? "$set" : "$setOnInsert", row.document);
      return {arena.copy(out.finish())};
    }
    out.add("new", row.document);
    for (const Binding& binding : bindings_)
      out.add(binding.name, binding.expression->evaluate({context(), arena, row}));
    return {*pipeline_, std::nullopt, arena.copy(out.finish())};
  }

  // In order.
  std::vector<std::string_view> keys_;
  std::string_view matched_ = "merge";
  std::string_view unmatched_;
  std::optional<ArrayView> pipeline_;
  std::vector<Binding> bindings_;
  Builder identified_;
};

constexpr StageDefinition kStages[] = {
    {"$merge", Placement::Writing, construct<Merge>},
    {"$out", Placement::Writing, construct<Out>},
};

}  // namespace

const StageFamily kWritingStages = kStages;

}  // namespace mayfly
