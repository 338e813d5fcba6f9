// collMod. The new schema is parsed from changed option and index documents, just as another member would parse it.
#include "query/catalog/modification.hpp"

#include "core/builder.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"
#include "query/catalog/catalog.hpp"
#include "query/catalog/collection_options.hpp"
#include "query/catalog/index_spec.hpp"
#include "storage/index_check.hpp"

namespace mayfly {
namespace {

template <typename T>
Value valueOf(const std::optional<T>& given) {
  return given ? Value(*given) : Value();
}

Value readClusteredExpiry(Value seconds) {
  if (seconds.isNullish()) return {};
  if (seconds.isIdenticalTo("off")) return Value::null();
  if (seconds.isString()) fail(ErrorCode::InvalidOptions, "'expireAfterSeconds' takes a number or 'off'");
  int64_t number = 0;
  readArgument({"collMod", "expireAfterSeconds"}, seconds, number);
  checkClusteredExpiry(number);
  return number;
}

size_t positionOf(const Schema& schema, const IndexChanges& wanted) {
  if (wanted.name.has_value() == wanted.keyPattern.has_value())
    fail(ErrorCode::InvalidOptions, "Must specify either index name or key pattern.");
  if (!wanted.expireAfterSeconds && !wanted.hidden && !wanted.unique && !wanted.prepareUnique && !wanted.forceNonUnique)
    fail(ErrorCode::InvalidOptions, "no expireAfterSeconds, hidden, unique, or prepareUnique field");
  const Value identity = wanted.name ? valueOf(wanted.name) : valueOf(wanted.keyPattern);
  const std::optional<size_t> found = findIndex(schema, identity);
  const bool isClustered = schema.clustered && found == 0;
  if (isClustered && wanted.hidden) fail(ErrorCode{6011800}, "A clusteredIndex cannot be hidden");
  if (!found || isClustered)
    fail(ErrorCode::IndexNotFound, "cannot find index {} for ns {}", describe(identity), schema.ns.text());
  return *found;
}

// A change to one index, without the parts that would change nothing.
class IndexChange {
 public:
  IndexChange(const Schema& schema, const IndexChanges& wanted)
      : at_(positionOf(schema, wanted)), index_(*schema.indexes[at_]), wanted_(wanted) {
    if (wanted.expireAfterSeconds) wanted_.expireAfterSeconds = checkedExpiry(*wanted.expireAfterSeconds);
    if (wanted.unique && !*wanted.unique) fail(ErrorCode::BadValue, "Cannot make index non-unique");
    if (wanted.hidden && at_ == 0) fail(ErrorCode::BadValue, "can't hide _id index");
    if (wanted.forceNonUnique && !*wanted.forceNonUnique) fail(ErrorCode::BadValue, "'forceNonUnique' must be true");
    if (wanted.hidden && *wanted.hidden == index_.hidden) wanted_.hidden.reset();
    if (index_.unique) wanted_.unique.reset();
    if (!index_.unique || at_ == 0) wanted_.forceNonUnique.reset();
    if (index_.unique || (wanted.prepareUnique && *wanted.prepareUnique == index_.preparesUnique))
      wanted_.prepareUnique.reset();
    if (wanted_.unique && !index_.preparesUnique)
      fail(ErrorCode::InvalidOptions,
           "Cannot make index unique with 'prepareUnique=false'. Run collMod to set it first.");
  }

  size_t position() const { return at_; }
  bool makesUnique() const { return wanted_.unique.has_value(); }
  // Whether it is about uniqueness, which allows no other change beside it.
  bool standsAlone() const { return wanted_.unique || wanted_.prepareUnique; }
  // The options that change, with their new values.
  Document description() const {
    const auto flag = [](const std::optional<Flag>& given) { return given ? Value(given->on) : Value(); };
    return Document::of({{"name", index_.name},
                         {"expireAfterSeconds", valueOf(wanted_.expireAfterSeconds)},
                         {"hidden", flag(wanted_.hidden)},
                         {"unique", flag(wanted_.unique)},
                         {"prepareUnique", flag(wanted_.prepareUnique)},
                         {"forceNonUnique", flag(wanted_.forceNonUnique)}});
  }

  Ref<const IndexDefinition> apply(Operation& operation) const {
    const Document changed = description();
    Builder spec;
    for (const auto& [name, value] : changed.view()) {
      if (name != "forceNonUnique") spec.add(name, value);
    }
    for (const auto& [name, value] : index_.spec.view()) {
      const bool ends =
          (name == "unique" && (wanted_.forceNonUnique || standsAlone())) || (name == "prepareUnique" && makesUnique());
      if (!ends && !changed.view().has(name)) spec.add(name, value);
    }
    return parseIndexSpec(spec.finish(), nullptr, operation);
  }

  void report(Builder& reply) const {
    if (const auto seconds = wanted_.expireAfterSeconds)
      reply.add({{"expireAfterSeconds_old", valueOf(index_.expireAfterSeconds)}, {"expireAfterSeconds_new", *seconds}});
    if (wanted_.hidden) reply.add({{"hidden_old", index_.hidden}, {"hidden_new", !index_.hidden}});
    if (wanted_.unique) reply.add("unique_new", true);
    if (wanted_.prepareUnique)
      reply.add({{"prepareUnique_old", index_.preparesUnique}, {"prepareUnique_new", !index_.preparesUnique}});
    if (wanted_.forceNonUnique) reply.add("forceNonUnique_new", true);
  }

 private:
  int64_t checkedExpiry(int64_t seconds) const {
    if (seconds < 0) fail(ErrorCode::InvalidOptions, "TTL index 'expireAfterSeconds' option cannot be less than 0");
    if (at_ == 0) fail(ErrorCode::InvalidOptions, "the _id field does not support TTL indexes");
    if (index_.fields.size() > 1) fail(ErrorCode::InvalidOptions, "TTL indexes are single-field indexes");
    return std::min<int64_t>(seconds, std::numeric_limits<int32_t>::max());
  }

  size_t at_;
  const IndexDefinition& index_;
  IndexChanges wanted_;
};

// `prepareUnique` keeps new duplicates out, so the answer holds for as long as the schema does.
void refuseDuplicates(const Collection& collection, size_t at, Operation& operation) {
  const auto groups = recordsSharingKeys(collection.indexes()[at], operation);
  if (groups.empty()) return;
  Builder details;
  const auto hasRoom = [&] { return details.size() < kMaxDocumentBytes / 2; };
  details.addArray("violations", [&] {
    for (auto group = groups.begin(); group != groups.end() && hasRoom(); ++group) {
      details.pushObject([&] {
        details.addArray("ids", [&] {
          for (auto record = group->begin(); record != group->end() && hasRoom(); ++record)
            details.push((*collection.records().find(*record))["_id"]);
        });
      });
    }
  });
  throw Error(ErrorCode::CannotConvertIndexToUnique, "Cannot convert the index to unique: some documents share a key",
              Document(details.finish()));
}

// In the terms of `create`.
Document optionChanges(const Schema& schema, const CollectionChanges& changes) {
  if (changes.viewOn || changes.pipeline)
    fail(ErrorCode::InvalidOptions, "option only supported on a view: {}", changes.viewOn ? "viewOn" : "pipeline");
  if ((changes.cappedSize || changes.cappedMax) && !schema.capped)
    fail(ErrorCode::InvalidOptions, "Collection must be capped.");
  if (!changes.expireAfterSeconds.isMissing() && !schema.clustered)
    fail(ErrorCode::InvalidOptions, "'expireAfterSeconds' option is only supported on collections clustered by _id");
  // Any change to validation spells out both its settings.
  const auto setting = [&](std::string_view name, std::optional<std::string_view> given, Value usual) {
    const bool matters = changes.validator || changes.validationLevel || changes.validationAction;
    return given || !matters || schema.options.view().has(name) ? valueOf(given) : usual;
  };
  return Document::of({{"validator", valueOf(changes.validator)},
                       {"validationLevel", setting("validationLevel", changes.validationLevel, "strict")},
                       {"validationAction", setting("validationAction", changes.validationAction, "error")},
                       {"changeStreamPreAndPostImages", valueOf(changes.images)},
                       {"expireAfterSeconds", changes.expireAfterSeconds},
                       {"size", valueOf(changes.cappedSize)},
                       {"max", valueOf(changes.cappedMax)}});
}

Document describeChanges(const CollectionChanges& changes, const Document& index) {
  const Value expiry = changes.expireAfterSeconds;
  return Document::of({{"index", index.view().count() > 1 ? index.value() : Value()},
                       {"validator", valueOf(changes.validator)},
                       {"validationLevel", valueOf(changes.validationLevel)},
                       {"validationAction", valueOf(changes.validationAction)},
                       {"changeStreamPreAndPostImages", valueOf(changes.images)},
                       {"expireAfterSeconds", expiry.is(Type::Null) ? Value("off") : expiry},
                       {"cappedSize", valueOf(changes.cappedSize)},
                       {"cappedMax", valueOf(changes.cappedMax)}});
}

}  // namespace

IndexChanges::IndexChanges(DocView spec) {
  readArguments("collMod.index", spec,
                {{"name", name},
                 {"keyPattern", keyPattern},
                 {"expireAfterSeconds", expireAfterSeconds},
                 {"hidden", hidden},
                 {"unique", unique},
                 {"prepareUnique", prepareUnique},
                 {"forceNonUnique", forceNonUnique}});
}

CollectionChanges::CollectionChanges(DocView command, FieldFilter tolerated) {
  std::optional<DocView> indexSpec;
  std::optional<DocView> timeseries;
  readArguments("collMod", command,
                {{"index", indexSpec},
                 {"validator", validator},
                 {"validationLevel", validationLevel},
                 {"validationAction", validationAction},
                 {"changeStreamPreAndPostImages", images},
                 Argument("cappedSize", cappedSize).atLeast(1).atMost(kLargestCap),
                 Argument("cappedMax", cappedMax).atMost(kMostCappedDocuments),
                 {"expireAfterSeconds", expireAfterSeconds},
                 {"viewOn", viewOn},
                 {"pipeline", pipeline},
                 {"dryRun", dryRun},
                 {"timeseries", timeseries},
                 {"collectionUUID", expectedUuid}},
                tolerated);
  if (indexSpec) index.emplace(*indexSpec);
  expireAfterSeconds = readClusteredExpiry(expireAfterSeconds);
  if (timeseries) fail(ErrorCode::InvalidOptions, "option only supported on a time-series collection: timeseries");
  if (dryRun && !(index && index->unique))
    fail(ErrorCode::InvalidOptions, "dry run mode requires an index modification with unique: true.");
}

std::string_view CollectionChanges::optionForCollections() const {
  if (index) return "index";
  if (validator) return "validator";
  if (validationLevel) return "validationLevel";
  if (validationAction) return "validationAction";
  if (images) return "changeStreamPreAndPostImages";
  if (cappedSize || cappedMax) return cappedSize ? "cappedSize" : "cappedMax";
  return expireAfterSeconds.isMissing() ? "" : "expireAfterSeconds";
}

void Catalog::modify(const Namespace& ns, const CollectionChanges& changes, Builder& reply) {
  for (bool published = false; !published;) {
    const auto snapshot = workspace_.snapshot();
    const Collection* collection = snapshot->find(ns);
    if (collection == nullptr) fail(ErrorCode::NamespaceNotFound, "ns does not exist");
    const Schema& before = collection->schema();
    std::optional<IndexChange> index;
    if (changes.index) index.emplace(before, *changes.index);
    const Document ofIndex = index ? index->description() : Document();
    const Document description = describeChanges(changes, ofIndex);
    if (index && index->standsAlone() && (ofIndex.view().count() > 2 || description.view().count() > 1))
      fail(ErrorCode::InvalidOptions, "unique and prepareUnique cannot be combined with any other modification.");

    const Ref<Schema> after = withChangedOptions(before, ns, optionChanges(before, changes).view(), operation_);
    after->uuid = before.uuid;
    after->scans = before.scans;
    if (!before.clustered) after->indexes.front() = before.indexes.front();
    after->indexes.insert(after->indexes.end(), before.indexes.begin() + 1, before.indexes.end());
    if (index && ofIndex.view().count() > 1) after->indexes[index->position()] = index->apply(operation_);
    if (index && index->makesUnique()) refuseDuplicates(*collection, index->position(), operation_);
    if (changes.dryRun) return;

    workspace_.changeCatalog(operation_, [&](const Snapshot& latest) {
      std::vector<CatalogStep> steps;
      published = latest.findUnchanged(collection->schemaRef()) != nullptr;
      if (published)
        steps.push_back({{.kind = ChangeKind::Modify,
                          .schema = after,
                          .formerSchema = collection->schemaRef(),
                          .detail = description}});
      return steps;
    });
    if (published && index) index->report(reply);
  }
}

}  // namespace mayfly
