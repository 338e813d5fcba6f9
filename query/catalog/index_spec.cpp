#include "query/catalog/index_spec.hpp"

#include <algorithm>
#include <limits>
#include <set>

#include "core/builder.hpp"
#include "core/compare.hpp"
#include "core/error.hpp"
#include "core/field_path.hpp"
#include "core/key_encoding.hpp"
#include "core/text.hpp"
#include "query/catalog/key_pattern.hpp"
#include "query/catalog/stored_filter.hpp"
#include "query/catalog/wildcard_index.hpp"
#include "query/geo/geo_index.hpp"
#include "query/text/text_index.hpp"

namespace mayfly {
namespace {

constexpr int kDeepestPartialFilter = 4;
constexpr std::string_view kIdIndexName = "_id_";

enum class Holds : uint8_t { Flag, Boolean, Number, Real, String, Object, Anything };

struct Option {
  std::string_view name;
  Holds holds;
  bool allowedOnId = false;
};

// In the order in which mongod lists them. Those of other index kinds mean nothing to an ordinary index.
constexpr Option kOptions[] = {
    {"v", Holds::Number, true},
    {"key", Holds::Object, true},
    {"name", Holds::String, true},
    {"ns", Holds::Anything, true},
    {"background", Holds::Flag},
    {"unique", Holds::Flag},
    {"hidden", Holds::Boolean},
    {"partialFilterExpression", Holds::Object},
    {"sparse", Holds::Flag},
    {"expireAfterSeconds", Holds::Anything},
    {"storageEngine", Holds::Object},
    {"weights", Holds::Anything},
    {"default_language", Holds::String},
    {"language_override", Holds::String},
    {"textIndexVersion", Holds::Number},
    {"2dsphereIndexVersion", Holds::Number},
    {"bits", Holds::Number},
    {"min", Holds::Real},
    {"max", Holds::Real},
    {"bucketSize", Holds::Real},
    {"collation", Holds::Object, true},
    {"wildcardProjection", Holds::Object},
    {"coarsestIndexedLevel", Holds::Number},
    {"finestIndexedLevel", Holds::Number},
    {"prepareUnique", Holds::Flag},
    {"clustered", Holds::Flag},
    {"dropDups", Holds::Flag},
};

// Those that tell apart two indexes that are otherwise equivalent.
constexpr std::string_view kComparedOptions[] = {"expireAfterSeconds", "hidden",       "weights", "default_language",
                                                 "language_override",  "bits",         "min",     "max",
                                                 "storageEngine",      "prepareUnique"};

bool fits(Holds holds, Value value) {
  switch (holds) {
    case Holds::Flag: return value.isBoolOrNumber();
    case Holds::Boolean: return value.is(Type::Bool);
    case Holds::Number:
    case Holds::Real: return value.isNumber();
    case Holds::String: return value.isString();
    case Holds::Object: return value.isObject();
    default: return true;
  }
}

bool isIdPattern(DocView key) { return key.first().name == "_id" && key.count() == 1 && key.first().value.isNumber(); }

void checkOptions(DocView spec, bool ignoreUnknown) {
  const bool isId = spec["key"].isObject() && isIdPattern(spec["key"].asDocument());
  for (const Field& field : spec) {
    const auto* option =
        std::find_if(std::begin(kOptions), std::end(kOptions), [&](const Option& o) { return o.name == field.name; });
    if (option == std::end(kOptions)) {
      if (ignoreUnknown) continue;
      fail(ErrorCode::InvalidIndexSpecificationOption,
           "The field '{}' is not valid for an index specification. Specification: {}", field.name, describe(spec));
    }
    if (!fits(option->holds, field.value)) {
      fail(ErrorCode::TypeMismatch, "The field '{}' of an index specification cannot be of type {}", field.name,
           typeName(field.value.type()));
    }
    if (isId && !option->allowedOnId && field.name != "background" && !spec.has("clustered")) {
      fail(ErrorCode::InvalidIndexSpecificationOption,
           "The field '{}' is not valid for an _id index specification. Specification: {}", field.name, describe(spec));
    }
  }
  for (const std::string_view name : {"key", "name"}) {
    if (!spec.has(name))
      fail(ErrorCode::FailedToParse, "The '{}' field is a required property of an index specification", name);
  }
  if (const Value version = spec["v"]; !version.isMissing()) {
    const auto number = version.toExactInt64();
    if (!number || *number != static_cast<int32_t>(*number))
      fail(ErrorCode::BadValue, "Index version must be representable as a 32-bit integer");
    if (*number != 1 && *number != 2) fail(ErrorCode::CannotCreateIndex, "cannot create an index with v={}", *number);
  }
}

void checkPartialFilter(const Predicate& filter, int depth) {
  using Kind = PredicateKind;
  const Kind kind = filter.kind();
  if (depth > kDeepestPartialFilter)
    fail(ErrorCode::CannotCreateIndex, "partialFilterExpression depth may not exceed {}", kDeepestPartialFilter);
  if (kind == Kind::And || kind == Kind::Or) {
    for (const auto& child : filter.children()) checkPartialFilter(*child, depth + 1);
    return;
  }
  if ((kind >= Kind::Equal && kind <= Kind::In) || kind == Kind::Exists || kind == Kind::Type || kind == Kind::Geo)
    return;
  Builder shown;
  filter.explain(shown);
  fail(ErrorCode::CannotCreateIndex, "Expression not supported in partial index: {}", describe(shown.finish()));
}

int64_t parseExpiry(Value seconds, size_t keyFields) {
  if (!seconds.isNumber() || seconds.isNan() || seconds.toInt64() < 0 ||
      seconds.toInt64() > std::numeric_limits<int32_t>::max()) {
    fail(ErrorCode::CannotCreateIndex,
         "TTL index 'expireAfterSeconds' option must be a number from 0 to 2147483647, not {}", describe(seconds));
  }
  if (keyFields > 1)
    fail(ErrorCode::CannotCreateIndex, "TTL indexes are single-field indexes, compound indexes do not support TTL.");
  return seconds.toInt64();
}

void checkOptionsFitKind(DocView spec, IndexKind kind, const Collator* collator) {
  if (spec.has("wildcardProjection") && kind != IndexKind::Wildcard)
    fail(ErrorCode::BadValue, "The field 'wildcardProjection' is only allowed in a wildcard index");
  if (spec.has("weights") && kind != IndexKind::Text)
    fail(ErrorCode::CannotCreateIndex, "The field 'weights' is only allowed in a text index");
  if (collator != nullptr && (kind == IndexKind::Text || kind == IndexKind::Flat))
    fail(ErrorCode::CannotCreateIndex, "Text and 2d indexes support only the collation {{locale: \"simple\"}}");
  const bool isFirstVersion = spec["v"].toExactInt64() == 1;
  if (collator != nullptr && isFirstVersion)
    fail(ErrorCode::CannotCreateIndex, "an index with v=1 cannot have a collation");
  const bool unique = spec["unique"].isTruthy();
  if (unique && spec["prepareUnique"].isTruthy())
    fail(ErrorCode::CannotCreateIndex, "an index cannot have both 'unique' and 'prepareUnique'");
  if (kind == IndexKind::Hashed && (unique || spec["prepareUnique"].isTruthy()))
    fail(ErrorCode{16764}, "Hashed indexes cannot guarantee uniqueness. Use a regular index.");
  if (kind == IndexKind::Wildcard &&
      (unique || spec["sparse"].isTruthy() || spec.has("expireAfterSeconds") || isFirstVersion))
    fail(ErrorCode::CannotCreateIndex, "A wildcard index cannot be unique, sparse, expiring or of version 1");
  if (spec.has("clustered")) fail(ErrorCode{6243700}, "only `create` can make a clustered index");
}

// The fields that an index of this kind stores in place of the given ones.
Document completedFields(DocView spec, IndexKind kind) {
  if (kind == IndexKind::Text) return TextIndex::completeSpec(spec);
  if (kind != IndexKind::Spherical) return {};
  const Value given = spec["2dsphereIndexVersion"];
  const int64_t version = given.isMissing() ? 3 : given.toExactInt64().value_or(0);
  if (version < 1 || version > 3)
    fail(ErrorCode::CannotCreateIndex, "unsupported geo index version {}", describe(given));
  return Document::of({{"2dsphereIndexVersion", Value::narrowest(version)}});
}

Value normalise(const Option& option, Value value) {
  if (option.holds == Holds::Flag || option.holds == Holds::Boolean) {
    const bool showsWhenOff = option.name != "hidden" && option.name != "prepareUnique";
    return value.isTruthy() || showsWhenOff ? Value(value.isTruthy()) : Value();
  }
  if (!value.isNumber()) return value;
  return option.holds == Holds::Real ? Value(value.toDouble()) : Value::narrowest(value.toInt64());
}

Document normalise(DocView spec, IndexKind kind, const Collator* collator) {
  const bool isId = isIdPattern(spec["key"].asDocument());
  const Document completed = completedFields(spec, kind);
  Builder out;
  for (const Option& option : kOptions) {
    Value value = completed.view().has(option.name) ? completed[option.name] : spec[option.name];
    if (option.name == "v" && value.isMissing()) value = 2;
    if (option.name == "collation") value = collator != nullptr ? Value(collator->spec()) : Value();
    if (option.name == "name" && isId) value = kIdIndexName;
    const bool isDropped = option.name == "ns" || option.name == "dropDups" || (isId && !option.allowedOnId);
    if (!value.isMissing() && !isDropped) out.add(option.name, normalise(option, value));
  }
  return Document(out.finish());
}

void setKeySource(IndexDefinition& index, Operation& operation) {
  if (index.kind == IndexKind::Wildcard) {
    index.keySource = std::make_shared<WildcardIndex>(index, operation);
    return;
  }
  if (index.kind == IndexKind::Text) {
    index.keySource = std::make_shared<TextIndex>(index.spec.view());
    index.inputs = TextIndex::of(index).inputs();
    if (index.inputs.empty()) return;
  }
  if (index.kind == IndexKind::Flat || index.kind == IndexKind::Spherical)
    index.keySource = std::make_shared<GeoIndex>(index);
  for (const IndexField& field : index.fields) index.inputs.push_back(PathStep(field.path).name);
}

// A partial filter's conditions, in a form that does not depend on the order in which they were written.
std::set<std::string> clausesOf(const IndexDefinition& index) {
  std::set<std::string> clauses;
  if (!index.partialFilter) return clauses;
  const auto add = [&](const Predicate& clause) {
    Builder shown;
    clause.explain(shown);
    std::string key;
    appendKey(key, shown.finish(), nullptr);
    clauses.insert(std::move(key));
  };
  const Predicate& filter = StoredFilter::of(*index.partialFilter).predicate();
  if (filter.kind() != PredicateKind::And) add(filter);
  for (size_t i = 0; filter.kind() == PredicateKind::And && i < filter.children().size(); ++i)
    add(*filter.children()[i]);
  return clauses;
}

bool sameField(const IndexDefinition& a, const IndexDefinition& b, std::string_view name) {
  return compareValues(a.spec[name], b.spec[name]) == 0;
}

}  // namespace

Ref<const IndexDefinition> parseIndexSpec(DocView spec, const CollatorPtr& collectionCollator, Operation& operation,
                                          bool ignoreUnknownOptions) {
  checkOptions(spec, ignoreUnknownOptions);
  const std::string_view name = spec["name"].asString();
  if (name.empty() || name.find('\0') != std::string_view::npos)
    fail(ErrorCode::CannotCreateIndex, "index name cannot be empty or contain NUL bytes");
  auto index = makeRef<IndexDefinition>();
  const Value collation = spec["collation"];
  if (collation.isObject() && collation.asDocument().empty())
    fail(ErrorCode::BadValue, "The field 'collation' cannot be an empty object.");
  index->collator = collation.isObject() ? Collator::parse(collation.asDocument()) : collectionCollator;
  index->kind = kindOfKey(spec["key"].asDocument());
  checkOptionsFitKind(spec, index->kind, index->collator.get());
  index->spec = normalise(spec, index->kind, index->collator.get());
  index->name = index->spec["name"].asString();
  index->keyPattern = index->spec["key"].asDocument();
  index->fields = fieldsOfKey(index->keyPattern);
  setKeySource(*index, operation);
  index->unique = index->spec["unique"].isTruthy();
  index->preparesUnique = index->spec["prepareUnique"].isTruthy();
  index->sparse = index->spec["sparse"].isTruthy();
  index->hidden = index->spec["hidden"].isTruthy();
  if (isIdPattern(index->keyPattern)) {
    if (compareValues(index->keyPattern.first().value, 1) != 0)
      fail(ErrorCode::BadValue, "The field 'key' for an _id index must be {{_id: 1}}");
    if (!sameCollation(index->collator.get(), collectionCollator.get()))
      fail(ErrorCode::BadValue, "The _id index must have the same collation as the collection.");
    index->unique = true;
  } else if (name == kIdIndexName || name == "*") {
    fail(ErrorCode::BadValue, "The index name '{}' is reserved", name);
  }
  if (const Value seconds = spec["expireAfterSeconds"]; !seconds.isMissing())
    index->expireAfterSeconds =
        parseExpiry(seconds, index->kind == IndexKind::Text ? index->fields.size() - 1 : index->fields.size());
  if (const Value partial = spec["partialFilterExpression"]; !partial.isMissing()) {
    if (index->sparse)
      fail(ErrorCode::CannotCreateIndex, R"(cannot mix "partialFilterExpression" and "sparse" options)");
    auto filter = std::make_shared<StoredFilter>(
        partial.asDocument(), index->collator,
        FilterRules{.allowExpr = false, .allowSchema = false, .allowSearch = false}, operation);
    checkPartialFilter(filter->predicate(), 1);
    index->partialFilter = std::move(filter);
  }
  return index;
}

Ref<const IndexDefinition> makeIdIndex(const CollatorPtr& collectionCollator, Operation& operation) {
  const Document spec = Document::of({{"key", Document::of({{"_id", 1}}).view()}, {"name", kIdIndexName}});
  return parseIndexSpec(spec.view(), collectionCollator, operation);
}

std::optional<size_t> findIndex(const Schema& schema, Value identity) {
  if (identity.isString()) return schema.findIndex(identity.asString());
  std::optional<size_t> found;
  for (size_t at = 0; at < schema.indexes.size(); ++at) {
    if (compareValues(schema.indexes[at]->keyPattern, identity) != 0) continue;
    if (found)
      fail(ErrorCode::AmbiguousIndexKeyPattern, "several indexes found for key: {}, identify by name instead",
           describe(identity));
    found = at;
  }
  return found;
}

bool hasIndex(const Schema& schema, const IndexDefinition& index) {
  const auto isEquivalent = [&](const IndexDefinition& other) {
    return sameField(other, index, "key") && sameField(other, index, "wildcardProjection") &&
           sameField(other, index, "collation") && clausesOf(other) == clausesOf(index) &&
           other.unique == index.unique && other.sparse == index.sparse;
  };
  if (schema.clustered && isIdPattern(index.keyPattern)) return true;
  if (const auto at = schema.findIndex(index.name)) {
    if (schema.clustered && *at == 0) fail(ErrorCode{6100906}, "the clustered index has the name '{}'", index.name);
    const IndexDefinition& namesake = *schema.indexes[*at];
    const std::string both = fmt::format("Requested index: {}, existing index: {}", describe(index.spec.view()),
                                         describe(namesake.spec.view()));
    if (!isEquivalent(namesake))
      fail(ErrorCode::IndexKeySpecsConflict, "An existing index has the same name as the requested index. {}", both);
    const auto isAlike = [&](std::string_view option) { return sameField(namesake, index, option); };
    if (!std::all_of(std::begin(kComparedOptions), std::end(kComparedOptions), isAlike)) {
      fail(ErrorCode::IndexOptionsConflict,
           "An equivalent index already exists with the same name but different options. {}", both);
    }
    return true;
  }
  for (const auto& other : schema.indexes) {
    if (isEquivalent(*other))
      fail(ErrorCode::IndexOptionsConflict, "Index already exists with a different name: {}", other->name);
    if (other->kind == IndexKind::Text && index.kind == IndexKind::Text)
      fail(ErrorCode::CannotCreateIndex, "only one text index per collection allowed, and there is '{}'", other->name);
  }
  return false;
}

}  // namespace mayfly
