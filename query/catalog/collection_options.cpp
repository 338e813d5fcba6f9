#include "query/catalog/collection_options.hpp"

#include <algorithm>

#include "core/builder.hpp"
#include "core/compare.hpp"
#include "core/error.hpp"
#include "query/catalog/index_spec.hpp"
#include "query/catalog/stored_filter.hpp"

namespace mayfly {
namespace {

constexpr size_t kLongestNamespace = 255;

struct Options {
  Flag capped;
  std::optional<int64_t> size, max;
  std::optional<DocView> validator, collation, idIndex, images, storageEngine, indexOptionDefaults, timeSeries;
  std::optional<std::string_view> validationLevel, validationAction;
  std::optional<int64_t> expireAfterSeconds;
  Value clusteredIndex;
  std::optional<ArrayView> pipeline;
};

Options readOptions(DocView fields, FieldFilter tolerated) {
  Options o;
  readArguments("create", fields,
                {{"capped", o.capped},
                 Argument("size", o.size).atLeast(1).atMost(kLargestCap),
                 Argument("max", o.max).atMost(kMostCappedDocuments),
                 {"validator", o.validator},
                 {"validationLevel", o.validationLevel},
                 {"validationAction", o.validationAction},
                 {"collation", o.collation},
                 {"idIndex", o.idIndex},
                 {"changeStreamPreAndPostImages", o.images},
                 {"storageEngine", o.storageEngine},
                 {"indexOptionDefaults", o.indexOptionDefaults},
                 {"expireAfterSeconds", o.expireAfterSeconds},
                 {"pipeline", o.pipeline},
                 Argument::ignored<Flag>("autoIndexId"),
                 Argument::ignored("flags"),
                 Argument::ignored<Flag>("temp"),
                 Argument::unsupported("viewOn"),
                 {"timeseries", o.timeSeries},
                 {"clusteredIndex", o.clusteredIndex},
                 Argument::unsupported("encryptedFields")},
                tolerated);
  return o;
}

void checkClustering(const Options& o) {
  const Value clustered = o.clusteredIndex;
  if (!clustered.isObject() && !clustered.isBoolOrNumber())
    failWrongType({"create", "clusteredIndex"}, clustered, "[bool, object]");
  if (o.size) fail(ErrorCode{6049200}, "a clustered collection cannot have a 'size'");
  if (o.max) fail(ErrorCode{6049204}, "a clustered collection cannot have a 'max'");
  if (o.capped) fail(ErrorCode{6127800}, "a clustered collection cannot be capped");
  if (!clustered.isTruthy()) return;
  if (!clustered.isObject()) fail(ErrorCode{5979703}, "'clusteredIndex' must be an object with 'key' and 'unique'");
  if (o.idIndex)
    fail(ErrorCode::InvalidOptions, "The 'clusteredIndex' option is not supported with the 'idIndex' option");
}

// They have no effect, but what mongod would refuse at a glance is refused.
void checkEngineOptions(DocView engines) {
  for (const auto& [engine, options] : engines) {
    if (!options.isObject()) fail(ErrorCode::BadValue, "'storageEngine.{}' must be an object", engine);
    if (engine != "wiredTiger" && engine != "inMemory")
      fail(ErrorCode::InvalidOptions, "{} is not a storage engine", engine);
    for (const auto& [name, value] : options.asDocument()) {
      if (name != "configString") fail(ErrorCode::InvalidOptions, "'{}' is not an option of {}", name, engine);
      if (!value.isString()) failWrongType({engine, name}, value, "string");
      if (value.asString().find('\0') != std::string_view::npos)
        fail(ErrorCode::FailedToParse, "malformed 'configString'");
    }
  }
}

// What `create` refuses, but later changes may lead to.
void checkCombination(const Options& o) {
  if (!o.clusteredIndex.isNullish()) checkClustering(o);
  if (o.capped && !o.size) fail(ErrorCode::InvalidOptions, "the 'size' field is required when 'capped' is true");
  if (!o.capped && (o.size || o.max))
    fail(ErrorCode::InvalidOptions, "the 'capped' field needs to be true when either 'size' or 'max' are present");
  if (o.collation && o.collation->empty()) failMissing({"create.collation", "locale"});
  if (o.timeSeries) failUnsupported("the option 'create.timeseries'");
  DocView indexEngines;
  readArguments("create.indexOptionDefaults", o.indexOptionDefaults.value_or(DocView()),
                {{"storageEngine", indexEngines}});
  checkEngineOptions(indexEngines);
  checkEngineOptions(o.storageEngine.value_or(DocView()));
  if (o.pipeline) fail(ErrorCode::InvalidOptions, "'pipeline' requires 'viewOn' to also be specified");
  if (o.expireAfterSeconds && !o.clusteredIndex.isObject()) {
    fail(ErrorCode::InvalidOptions,
         "'expireAfterSeconds' is only supported on time-series collections or when the 'clusteredIndex' option is "
         "specified");
  }
  if (o.expireAfterSeconds) checkClusteredExpiry(*o.expireAfterSeconds);
}

Ref<const IndexDefinition> makeClusteredIndex(const Options& options, const CollatorPtr& collator,
                                              Operation& operation) {
  DocView key;
  Flag unique;
  std::string_view name = "_id_";
  int64_t version = 2;
  readArguments("create.clusteredIndex", options.clusteredIndex.asDocument(),
                {required("key", key), required("unique", unique), {"name", name}, {"v", version}});
  if (!unique) fail(ErrorCode{5979700}, "The clusteredIndex option requires unique: true");
  if (compareValues(key, Document::of({{"_id", 1}}).view()) != 0)
    fail(ErrorCode::InvalidIndexSpecificationOption, "The clusteredIndex option is only supported for key: {{_id: 1}}");
  if (version != 2) fail(ErrorCode{5979704}, "cannot create a clusteredIndex with v={}", version);
  auto index = makeRef<IndexDefinition>(*makeIdIndex(collator, operation));
  index->expireAfterSeconds = options.expireAfterSeconds;
  index->spec = Document::of(
      {{"v", 2},
       {"key", key},
       {"name", name},
       {"unique", true},
       {"expireAfterSeconds", index->expireAfterSeconds ? Value::narrowest(*index->expireAfterSeconds) : Value()},
       {"collation", index->spec["collation"]},
       {"clustered", true}});
  index->name = index->spec["name"].asString();
  index->keyPattern = index->spec["key"].asDocument();
  index->inputs = {index->keyPattern.first().name};
  index->fields = {{index->inputs.front()}};
  return index;
}

void setValidator(Schema& schema, const Options& options, Operation& operation) {
  if (options.validationLevel)
    readChoice({"", "validationLevel"}, *options.validationLevel, {"off", "strict", "moderate"});
  if (options.validationAction) readChoice({"", "validationAction"}, *options.validationAction, {"error", "warn"});
  if (!options.validator || options.validator->empty()) return;
  if (schema.ns.isSystem() || schema.ns.isInInternalDatabase()) {
    fail(ErrorCode::InvalidOptions, "Document validators are not allowed on collection {}", schema.ns.text());
  }
  auto validator =
      std::make_shared<StoredFilter>(*options.validator, schema.collator, FilterRules{.allowSearch = false}, operation);
  if (options.validationLevel != "off") schema.validator = std::move(validator);
  schema.validatesOnlyValidDocuments = options.validationLevel == "moderate";
}

Document listedOptions(const Schema& schema, const Options& options) {
  Builder out;
  const auto addIfAny = [&](std::string_view name, std::optional<DocView> value) {
    if (value && !value->empty()) out.add(name, *value);
  };
  if (schema.capped) out.add({{"capped", true}, {"size", Value::narrowest(schema.capped->bytes)}});
  if (schema.capped && options.max) out.add("max", Value::narrowest(schema.capped->documents));
  if (schema.exposesImages) out.addObject("changeStreamPreAndPostImages", {{"enabled", true}});
  addIfAny("storageEngine", options.storageEngine);
  addIfAny("indexOptionDefaults", options.indexOptionDefaults);
  addIfAny("validator", options.validator);
  if (options.validationLevel) out.add("validationLevel", *options.validationLevel);
  if (options.validationAction) out.add("validationAction", *options.validationAction);
  if (schema.collator) out.add("collation", schema.collator->spec());
  if (schema.clustered) {
    const IndexDefinition& index = *schema.indexes.front();
    out.addObject("clusteredIndex", {{"v", 2}, {"key", index.keyPattern}, {"name", index.name}, {"unique", true}});
    if (index.expireAfterSeconds) out.add("expireAfterSeconds", *index.expireAfterSeconds);
  }
  return Document(out.finish());
}

Ref<Schema> schemaOf(const Namespace& ns, const Options& given, Operation& operation) {
  auto schema = makeRef<Schema>();
  schema->ns = ns;
  schema->uuid = Uuid::generate();
  schema->collator = Collator::parse(given.collation.value_or(DocView()));
  if (given.size)
    schema->capped = {*given.size, given.max.value_or(0) > 0 ? given.max.value_or(0) : kMostCappedDocuments};
  if (given.images)
    readArguments("create.changeStreamPreAndPostImages", *given.images, {required("enabled", schema->exposesImages)});
  setValidator(*schema, given, operation);
  if (given.idIndex && parseIndexSpec(*given.idIndex, schema->collator, operation)->name != "_id_") {
    fail(ErrorCode::BadValue, "The field 'key' for an _id index must be {{_id: 1}}");
  }
  schema->clustered = given.clusteredIndex.isObject();
  schema->indexes.push_back(schema->clustered ? makeClusteredIndex(given, schema->collator, operation)
                                              : makeIdIndex(schema->collator, operation));
  schema->options = listedOptions(*schema, given);
  return schema;
}

}  // namespace

Ref<Schema> parseCollectionOptions(const Namespace& ns, DocView options, Operation& operation, FieldFilter tolerated) {
  const Options given = readOptions(options, tolerated);
  checkCombination(given);
  checkWritableNamespace(ns);
  return schemaOf(ns, given, operation);
}

Ref<const Schema> restoreSchema(const Namespace& ns, const Uuid& uuid, DocView options, ArrayView indexSpecs,
                                Operation& operation) {
  auto schema = schemaOf(ns, readOptions(options, nullptr), operation);
  schema->uuid = uuid;
  schema->options = Document(options);
  // The options have given the `_id` index. A stored specification names its collation, so it inherits none.
  for (const Value spec : indexSpecs) {
    if (!spec.asDocument()["name"].isIdenticalTo(schema->indexes.front()->name))
      schema->indexes.push_back(parseIndexSpec(spec.asDocument(), nullptr, operation));
  }
  return schema;
}

Ref<Schema> withChangedOptions(const Schema& schema, const Namespace& ns, DocView changes, Operation& operation) {
  Builder merged;
  merged.addAll(changes);
  for (const auto& [name, value] : schema.options.view()) {
    if (!changes.has(name)) merged.add(name, value);
  }
  return schemaOf(ns, readOptions(merged.finish(), nullptr), operation);
}

void checkClusteredExpiry(int64_t seconds) {
  if (seconds < 0 || seconds > wallClockNow().millis / 1000)
    fail(ErrorCode::InvalidOptions, "'expireAfterSeconds' must be from 0 to the time since 1970, not {}", seconds);
}

void checkWritableNamespace(const Namespace& ns) {
  const std::string_view name = ns.collection();
  if (name.find('$') != std::string_view::npos || ns.database().find('$') != std::string_view::npos) {
    fail(ErrorCode::InvalidNamespace, "Invalid collection name: {}", ns.text());
  }
  if (ns.text().size() > kLongestNamespace) {
    fail(ErrorCode::InvalidNamespace, "Fully qualified namespace is too long. Namespace: {} Max: {}", ns.text(),
         kLongestNamespace);
  }
  if (ns.isSystem() && name != "system.js" && name != "system.users" && ns.database() != "admin") {
    fail(ErrorCode::InvalidNamespace, "Invalid system namespace: {}", ns.text());
  }
  if (ns.database() == "local" && name.starts_with("oplog."))
    fail(ErrorCode::InvalidNamespace, "Cannot write to {}", ns.text());
}

}  // namespace mayfly
