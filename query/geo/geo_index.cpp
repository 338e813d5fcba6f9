#include "query/geo/geo_index.hpp"

#include "core/compare.hpp"
#include "core/text.hpp"
#include "query/geo/sphere.hpp"

namespace mayfly {
namespace {

using Holds = IndexField::Holds;
using Choices = std::vector<Value>;

// Bounds the product of several arrays.
constexpr size_t kMostCombinedKeys = 100'000;

int64_t integerOption(const IndexDefinition& index, std::string_view name, int64_t usual) {
  return index.spec[name].isNumber() ? index.spec[name].toInt64() : usual;
}

Grid readGrid(const IndexDefinition& index) {
  const auto isCell = [](const IndexField& field) { return field.holds == Holds::Cell; };
  if (std::count_if(index.fields.begin(), index.fields.end(), isCell) > 1)
    fail(ErrorCode{16800}, "can't have 2 geo fields");
  if (!isCell(index.fields.front())) fail(ErrorCode{16801}, "2d has to be first in index");
  if (const int64_t bits = integerOption(index, "bits", 26); bits < 1 || bits > 32)
    fail(ErrorCode::InvalidOptions, "bits for hash must be from 1 to 32, not {}", bits);
  Grid grid;
  if (index.spec["min"].isNumber()) grid.min = index.spec["min"].toDouble();
  if (index.spec["max"].isNumber()) grid.max = index.spec["max"].toDouble();
  if (const double scale = 0x1p32 / (grid.max - grid.min); !(scale > 0 && scale <= std::numeric_limits<double>::max()))
    fail(ErrorCode::InvalidOptions, "region for hash must have a positive area, but it is [{}, {}]", grid.min,
         grid.max);
  return grid;
}

void checkLevels(const IndexDefinition& index) {
  const int64_t coarsest = integerOption(index, "coarsestIndexedLevel", 0);
  const int64_t finest = integerOption(index, "finestIndexedLevel", 30);
  if (coarsest < 0) fail(ErrorCode{16747}, "coarsestIndexedLevel must be >= 0");
  if (finest > 30) fail(ErrorCode{16748}, "finestIndexedLevel must be <= 30");
  if (finest < coarsest) fail(ErrorCode{16749}, "finestIndexedLevel must be >= coarsestIndexedLevel");
}

void addFlatCell(const Grid& grid, Value location, Choices& cells) {
  if (!location.isContainer()) fail(ErrorCode{16804}, "location object expected, location array not in correct format");
  auto field = location.asDocument().begin();
  if (field == DocView::end()) return;
  const Value x = field->value;
  const Value y = (++field)->value;
  if (y.isMissing()) fail(ErrorCode{13068}, "geo field only has 1 element: {}", describe(location));
  if (!x.isNumber() || !y.isNumber())
    fail(ErrorCode{13026}, "geo values must be 'legacy coordinate pairs' for 2d indexes");
  const Point point{x.toDouble(), y.toDouble()};
  if (!grid.bounds().contains(point))
    fail(ErrorCode{13027}, "point not in interval of [ {}, {} ]: {}", grid.min, grid.max, describe(location));
  cells.push_back(GeoIndex::partOf(grid.cellOf(point)));
}

void addFlatCells(const Grid& grid, Value value, Choices& cells) {
  if (!value.isContainer()) return;
  if (value.asDocument().first().value.isNumber()) return addFlatCell(grid, value, cells);
  for (const Field& location : value.asDocument()) addFlatCell(grid, location.value, cells);
}

void addSphericalCells(Value value, Choices& cells) {
  if (value.isNullish() || (value.isContainer() && value.asDocument().empty())) return;
  try {
    const Geometry geometry = readStoredGeometry(value);
    if (geometry.windsStrictly) fail(ErrorCode::BadValue, "can't index geometry with strict winding order");
    for (const uint64_t cell : SphereShape(geometry).cells()) cells.push_back(GeoIndex::partOf(cell));
  } catch (const Error& error) {
    // Clients look for the start of this text.
    fail(ErrorCode{16755}, "Can't extract geo keys: {}  {}", describe(value), error.message());
  }
}

void forEachCombination(const std::vector<Choices>& choices, std::vector<Value>& parts, const KeyVisitor& visit) {
  if (parts.size() == choices.size()) return visit(parts);
  for (const Value choice : choices[parts.size()]) {
    parts.push_back(choice);
    forEachCombination(choices, parts, visit);
    parts.pop_back();
  }
}

}  // namespace

GeoIndex::GeoIndex(const IndexDefinition& index) {
  if (index.kind == IndexKind::Flat) {
    grid_ = readGrid(index);
  } else {
    checkLevels(index);
    isSparse_ = integerOption(index, "2dsphereIndexVersion", 3) > 1;
  }
}

void GeoIndex::forEachKey(const IndexDefinition& index, DocView document, MultikeyPaths& arrays,
                          const KeyVisitor& visit) const {
  std::vector<Choices> choices(index.fields.size());
  bool hasGeometry = false;
  size_t keys = 1;
  for (size_t at = 0; at < choices.size(); ++at) {
    Choices& own = choices[at];
    uint64_t met = 0;
    if (index.fields[at].holds == Holds::Cell) {
      forEachLocation(document, index.fields[at].path,
                      [&](Value value) { grid_ ? addFlatCells(*grid_, value, own) : addSphericalCells(value, own); });
      hasGeometry = hasGeometry || !own.empty();
      if (own.empty()) own.push_back(Value::null());
      if (own.size() > 1) met = multikeyBit(0);
    } else {
      own = indexedValuesAt(index.fields[at].path, document, met);
    }
    if (keys > 1 && own.size() > 1 && keys * own.size() > kMostCombinedKeys)
      fail(ErrorCode::CannotBuildIndexKeys, "the document would have more than {} keys in index {}", kMostCombinedKeys,
           index.name);
    keys *= own.size();
    if (met == 0) continue;
    arrays.resize(choices.size());
    arrays[at] |= met;
  }
  std::vector<Value> parts;
  if (hasGeometry || !isSparse_) forEachCombination(choices, parts, visit);
}

}  // namespace mayfly
