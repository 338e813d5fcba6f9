// $geoNear: a filter with $near for the planner, and then a stage that adds the distance that its search gives.
#include "core/limits.hpp"
#include "core/text.hpp"
#include "query/expression/expression.hpp"
#include "query/expression/names.hpp"
#include "query/pipeline/row_paths.hpp"
#include "query/pipeline/stages/families.hpp"
#include "query/plan/plan.hpp"

namespace mayfly {
namespace {

constexpr std::string_view kOptions[] = {"near",  "distanceField", "distanceMultiplier", "includeLocs", "key",
                                         "query", "spherical",     "minDistance",        "maxDistance", "uniqueDocs"};
constexpr std::pair<std::string_view, int> kFormerOptions[] = {
    {"collation", 40227}, {"limit", 50858}, {"num", 50857}, {"start", 50856}};

void checkOptionNames(DocView options) {
  for (const auto& [name, code] : kFormerOptions) {
    if (options.has(name)) fail(ErrorCode{code}, "$geoNear does not take '{}'", name);
  }
  if (!options.has("near")) fail(ErrorCode{5860400}, "$geoNear requires a 'near' argument");
  if (!options.has("distanceField")) fail(ErrorCode{25278}, "$geoNear requires a 'distanceField' argument");
  for (const Field& option : options) {
    if (std::find(std::begin(kOptions), std::end(kOptions), option.name) == std::end(kOptions))
      fail(ErrorCode::BadValue, "Unknown argument to $geoNear: {}", option.name);
  }
}

// Empty if it is not given.
std::string_view readPath(DocView options, std::string_view name, ErrorCode notString) {
  const Value path = options[name];
  if (path.isMissing()) return {};
  if (!path.isString()) fail(notString, "'{}' of $geoNear must be a string", name);
  if (name == "key" && path.asString().empty()) fail(ErrorCode::BadValue, "'key' of $geoNear cannot be empty");
  checkFieldPath(path.asString());
  if (name == "key" && countPathParts(path.asString()) > kMaxStoredNesting)
    fail(ErrorCode{5729100}, "'key' of $geoNear has more than {} parts", kMaxStoredNesting);
  return path.asString();
}

Value readConstant(DocView options, std::string_view name, ErrorCode notConstant, QueryContext& context) {
  if (!options.has(name)) return {};
  const auto value = parseExpression(options[name], context)->constant();
  if (!value) fail(notConstant, "'{}' of $geoNear must be a constant", name);
  return context.constants.copy(*value);
}

Value checkedMagnitude(std::string_view name, Value number) {
  if (number.isMissing()) return number;
  if (!number.isNumber()) fail(ErrorCode::TypeMismatch, "'{}' of $geoNear must be a number", name);
  if (!(number.toDouble() >= 0)) fail(ErrorCode::BadValue, "{} must be nonnegative", name);
  return number.toDouble();
}

// A 2d index goes before a 2dsphere index.
std::string_view onlyGeoPath(const Schema& schema) {
  for (const IndexKind kind : {IndexKind::Flat, IndexKind::Spherical}) {
    std::string_view path;
    for (const auto& index : schema.indexes) {
      if (index->kind != kind || index->hidden) continue;
      if (!path.empty())
        fail(ErrorCode::IndexNotFound, "$geoNear needs 'key', since {} has more than one geospatial index",
             schema.ns.text());
      path = std::find_if(index->fields.begin(), index->fields.end(), [](const IndexField& field) {
               return field.holds == IndexField::Holds::Cell;
             })->path;
    }
    if (!path.empty()) return path;
  }
  fail(ErrorCode::IndexNotFound, "$geoNear requires a 2d or 2dsphere index, but none were found");
}

class NearSearch final : public Stage {
 public:
  NearSearch(const Field& spec, QueryContext& context) : Stage(spec, context) {
    const DocView options = spec.value.asDocument();
    const Value center = readConstant(options, "near", ErrorCode{5860402}, context);
    if (!center.isContainer()) fail(ErrorCode{5860401}, "'near' of $geoNear must be a GeoJSON point or a pair");
    condition_ = Document::of(
        {{options["spherical"].isTruthy() ? "$nearSphere" : "$near", center},
         {"$minDistance",
          checkedMagnitude("minDistance", readConstant(options, "minDistance", ErrorCode{7555701}, context))},
         {"$maxDistance",
          checkedMagnitude("maxDistance", readConstant(options, "maxDistance", ErrorCode{7555702}, context))}});
    if (options.has("query") && !options["query"].isObject())
      fail(ErrorCode::TypeMismatch, "'query' of $geoNear must be an object");
    if (options.has("query")) query_ = options["query"].asDocument();
    path_ = readPath(options, "key", ErrorCode::TypeMismatch);
    context.hasGeoNearMetadata = true;
  }

  bool handOver(QueryRequest& request) override {
    const Collection* collection = context().reader->snapshot().find(request.ns);
    if (collection == nullptr)
      fail(ErrorCode::NamespaceNotFound, "$geoNear requires a geo index to run, but {} does not exist",
           request.ns.text());
    Builder filter;
    filter.addAll(query_);
    filter.add(path_.empty() ? onlyGeoPath(collection->schema()) : path_, condition_.view());
    filter_ = parseFilter(context().constants.copy(filter.finish()), context());
    request.filter = filter_.get();
    return true;
  }

  bool next(Row& /*row*/) override { fail(ErrorCode{40603}, "$geoNear can only read a collection"); }

 private:
  Document condition_;
  DocView query_;
  std::string_view path_;
  PredicatePtr filter_;
};

class DistanceFields final : public Stage {
 public:
  DistanceFields(std::string_view distancePath, std::string_view locationPath, double multiplier, QueryContext& context)
      : Stage({}, context), distancePath_(distancePath), locationPath_(locationPath), multiplier_(multiplier) {}

  bool next(Row& row) override {
    if (!input().next(row)) return false;
    if (std::max(countPathParts(distancePath_), countPathParts(locationPath_)) >= kMaxNesting)
      fail(ErrorCode{5984700}, "a path of $geoNear has too many parts");
    withDistance_.clear();
    writeWithField(withDistance_, row.document, distancePath_, row.metadata->geoNearDistance.value_or(0) * multiplier_);
    row.document = withDistance_.finish();
    if (locationPath_.empty()) return true;
    withLocation_.clear();
    writeWithField(withLocation_, row.document, locationPath_, row.metadata->geoNearPoint);
    row.document = withLocation_.finish();
    return true;
  }

  std::optional<int64_t> limitOutput(std::optional<int64_t> wanted) override { return wanted; }

 private:
  std::string_view distancePath_;
  std::string_view locationPath_;
  double multiplier_;
  Builder withDistance_;
  Builder withLocation_;
};

void parseGeoNear(const Field& spec, QueryContext& context, Stages& out) {
  if (!spec.value.isContainer()) fail(ErrorCode{10065}, "$geoNear takes an object, not {}", describe(spec.value));
  const DocView options = spec.value.asDocument();
  checkOptionNames(options);
  const std::string_view distancePath = readPath(options, "distanceField", ErrorCode{16606});
  const std::string_view locationPath = readPath(options, "includeLocs", ErrorCode{16607});
  const Value multiplier = checkedMagnitude("distanceMultiplier", options["distanceMultiplier"]);
  auto search = std::make_unique<NearSearch>(spec, context);
  if (!out.empty()) fail(ErrorCode{40603}, "$geoNear is only valid as the first stage in a pipeline");
  out.push_back(std::move(search));
  out.push_back(std::make_unique<DistanceFields>(distancePath, locationPath,
                                                 multiplier.isMissing() ? 1 : multiplier.asDouble(), context));
}

constexpr StageDefinition kRows[] = {{"$geoNear", Placement::First, parseGeoNear}};

}  // namespace

const StageFamily kGeoStages = kRows;

}  // namespace mayfly
