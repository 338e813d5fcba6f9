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
#include "query/catalog/stored_filter.hpp"

namespace mayfly {
namespace {

constexpr size_t kMostKeyFields = 32;
constexpr int kDeepestPartialFilter = 4;
constexpr std::string_view kIdIndexName = "_id_";

enum class Holds : uint8_t { Flag, Boolean, Number, String, Object, Anything };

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
    {"min", Holds::Number},
    {"max", Holds::Number},
    {"collation", Holds::Object, true},
    {"wildcardProjection", Holds::Object},
    {"prepareUnique", Holds::Flag},
    {"dropDups", Holds::Flag},
};

bool fits(Holds holds, Value value) {
  switch (holds) {
    case Holds::Flag: return value.isNumber() || value.is(Type::Bool);
    case Holds::Boolean: return value.is(Type::Bool);
    case Holds::Number: return value.isNumber();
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
    if (isId && !option->allowedOnId && field.name != "background") {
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
  if (spec.has("wildcardProjection") && spec["key"].asDocument().bytes().find("$**") == std::string_view::npos) {
    fail(ErrorCode::BadValue, "The field 'wildcardProjection' is only allowed in a wildcard index");
  }
}

void checkKeyPath(std::string_view path) {
  const PathStep step(path);
  if (step.name == "$**") failUnsupported("wildcard indexes");
  const bool isDbRefField = step.name == "$id" || step.name == "$ref" || step.name == "$db";
  if (step.name.empty() || (step.name.front() == '$' && !isDbRefField)) {
    fail(ErrorCode::CannotCreateIndex, "Index key contains an illegal field name: '{}'", step.name);
  }
  if (step.rest) checkKeyPath(*step.rest);
}

std::vector<IndexField> parseKeyPattern(DocView key) {
  if (key.empty()) fail(ErrorCode::CannotCreateIndex, "Index keys cannot be empty.");
  std::vector<IndexField> fields;
  for (const auto& [path, kind] : key) {
    if (kind.isString()) {
      for (const std::string_view known : {"hashed", "text", "2d", "2dsphere"}) {
        if (kind.asString() == known) failUnsupported(fmt::format("{} indexes", known));
      }
      fail(ErrorCode::CannotCreateIndex, "Unknown index plugin {}", describe(kind));
    }
    if (!kind.isNumber() || kind.isNan() || !kind.isTruthy()) {
      fail(ErrorCode::CannotCreateIndex,
           "Values in the index key pattern must be numbers other than 0, or strings, not {}", describe(kind));
    }
    if (path.size() > 2048) fail(ErrorCode::CannotCreateIndex, "Index key pattern too large.");
    checkKeyPath(path);
    if (std::any_of(fields.begin(), fields.end(), [path = path](const IndexField& f) { return f.path == path; })) {
      fail(ErrorCode::BadValue, "The field '{}' appears multiple times in the index key pattern", path);
    }
    fields.push_back({path, kind.toDouble() < 0});
    if (fields.size() > kMostKeyFields) fail(ErrorCode{13103}, "too many compound keys");
  }
  return fields;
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
  if ((kind >= Kind::Equal && kind <= Kind::In) || kind == Kind::Exists) return;
  Builder shown;
  filter.explain(shown);
  const Value condition = shown.finish().first().value;
  if (kind == Kind::Other && condition.isObject() && condition.asDocument().has("$type")) return;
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

Document normalise(DocView spec, const Collator* collator) {
  const bool isId = isIdPattern(spec["key"].asDocument());
  Builder out;
  for (const Option& option : kOptions) {
    Value value = spec[option.name];
    if (option.name == "v") value = value.isMissing() ? 2 : static_cast<int32_t>(value.toInt64());
    if (option.name == "collation") value = collator != nullptr ? Value(collator->spec()) : Value();
    if (option.name == "name" && isId) value = kIdIndexName;
    if (value.isMissing() || option.name == "ns" || option.name == "dropDups" || (isId && !option.allowedOnId))
      continue;
    if ((option.name == "hidden" || option.name == "prepareUnique") && !value.isTruthy()) continue;
    if (option.name == "expireAfterSeconds" && value.isNumber() && !value.isNan())
      value = Value::narrowest(value.toInt64());
    out.add(option.name, option.holds == Holds::Flag ? Value(value.isTruthy()) : value);
  }
  return Document(out.finish());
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
  index->spec = normalise(spec, index->collator.get());
  index->name = index->spec["name"].asString();
  index->keyPattern = index->spec["key"].asDocument();
  index->fields = parseKeyPattern(index->keyPattern);
  if (spec.has("weights")) fail(ErrorCode::CannotCreateIndex, "The field 'weights' is only allowed in a text index");
  index->unique = index->spec["unique"].isTruthy();
  index->preparesUnique = index->spec["prepareUnique"].isTruthy();
  for (const IndexField& field : index->fields) index->inputs.push_back(PathStep(field.path).name);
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
    index->expireAfterSeconds = parseExpiry(seconds, index->fields.size());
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

bool hasIndex(const Schema& schema, const IndexDefinition& index) {
  const auto isEquivalent = [&](const IndexDefinition& other) {
    return sameField(other, index, "key") && sameField(other, index, "collation") &&
           clausesOf(other) == clausesOf(index) && other.unique == index.unique && other.sparse == index.sparse;
  };
  if (const auto at = schema.findIndex(index.name)) {
    const IndexDefinition& namesake = *schema.indexes[*at];
    const std::string both = fmt::format("Requested index: {}, existing index: {}", describe(index.spec.view()),
                                         describe(namesake.spec.view()));
    if (!isEquivalent(namesake))
      fail(ErrorCode::IndexKeySpecsConflict, "An existing index has the same name as the requested index. {}", both);
    if (namesake.expireAfterSeconds != index.expireAfterSeconds || namesake.hidden != index.hidden) {
      fail(ErrorCode::IndexOptionsConflict,
           "An equivalent index already exists with the same name but different options. {}", both);
    }
    return true;
  }
  for (const auto& other : schema.indexes) {
    if (isEquivalent(*other))
      fail(ErrorCode::IndexOptionsConflict, "Index already exists with a different name: {}", other->name);
  }
  return false;
}

}  // namespace mayfly
