#include "query/geo/geometry.hpp"

#include <cmath>

#include "core/error.hpp"
#include "core/field_path.hpp"
#include "core/text.hpp"

namespace mayfly {
namespace {

using Form = Geometry::Form;

// Whether it asks for strict winding.
bool readCoordinateSystem(DocView object, bool allowsStrictWinding) {
  const Value system = object["crs"];
  if (system.isMissing()) return false;
  const Value properties = system.isObject() ? system.asDocument()["properties"] : Value();
  if (!properties.isObject() || !system.asDocument()["type"].isIdenticalTo("name"))
    fail(ErrorCode::BadValue, "a GeoJSON crs needs the type \"name\" and properties: {}", describe(system));
  const Value name = properties.asDocument()["name"];
  if (name.isIdenticalTo("EPSG:4326") || name.isIdenticalTo("urn:ogc:def:crs:OGC:1.3:CRS84")) return false;
  if (!name.isIdenticalTo("urn:x-mongodb:crs:strictwinding:EPSG:4326"))
    fail(ErrorCode::BadValue, "Unknown CRS name: {}", describe(name));
  if (!allowsStrictWinding) fail(ErrorCode::BadValue, "Strict winding order is only supported by polygons");
  return true;
}

Point readPosition(Value position) {
  const Point point = readPair(position, true);
  if (!point.isOnSphere())
    fail(ErrorCode::BadValue, "longitude/latitude is out of bounds, lng: {} lat: {}", point.x, point.y);
  return point;
}

ArrayView readList(Value list) {
  if (!list.isArray() || list.asArray().empty())
    fail(ErrorCode::BadValue, "GeoJSON needs an array that is not empty, not {}", describe(list));
  return list.asArray();
}

// Without repeats in a row.
Points readPositions(Value positions, size_t fewest) {
  Points points;
  for (const Value position : readList(positions)) {
    readList(position);
    const Point point = readPosition(position);
    if (points.empty() || points.back() != point) points.push_back(point);
  }
  if (points.size() < fewest) fail(ErrorCode::BadValue, "too few different vertices: {}", describe(positions));
  return points;
}

std::vector<Points> readRings(Value rings) {
  std::vector<Points> polygon;
  for (const Value ring : readList(rings)) polygon.push_back(readPositions(ring, 4));
  return polygon;
}

void addMember(DocView object, Geometry& into) {
  const std::string_view type = object["type"].isString() ? object["type"].asString() : "";
  const Value coordinates = object["coordinates"];
  into.windsStrictly = readCoordinateSystem(object, type == "Polygon" && into.form != Form::Collection);
  if (type == "Point") {
    into.points.push_back(readPosition(coordinates));
  } else if (type == "MultiPoint") {
    for (const Point point : readPositions(coordinates, 1)) into.points.push_back(point);
  } else if (type == "LineString") {
    into.lines.push_back(readPositions(coordinates, 2));
  } else if (type == "MultiLineString") {
    for (const Value line : readList(coordinates)) into.lines.push_back(readPositions(line, 2));
  } else if (type == "Polygon") {
    into.polygons.push_back(readRings(coordinates));
  } else if (type == "MultiPolygon") {
    for (const Value polygon : readList(coordinates)) into.polygons.push_back(readRings(polygon));
  } else {
    fail(ErrorCode::BadValue, "unknown GeoJSON type: {}", describe(object));
  }
  if (into.windsStrictly && into.polygons.front().size() > 1)
    fail(ErrorCode::BadValue, "a polygon with strict winding order can have no holes");
}

}  // namespace

bool isMeantAsPair(Value value) {
  return value.isArray() || (value.isObject() && value.asDocument().first().value.isNumber());
}

std::optional<Point> pairOf(Value value, bool allowsMore) {
  if (!value.isContainer()) return std::nullopt;
  auto field = value.asDocument().begin();
  Point point;
  for (double* coordinate : {&point.x, &point.y}) {
    if (!field->value.isNumber() || !std::isfinite(field->value.toDouble())) return std::nullopt;
    *coordinate = field->value.toDouble();
    ++field;
  }
  return allowsMore || field == DocView::end() ? std::optional(point) : std::nullopt;
}

Point readPair(Value value, bool allowsMore) {
  const auto point = pairOf(value, allowsMore);
  if (!point) fail(ErrorCode::BadValue, "a point must be two finite numbers, not {}", describe(value));
  return *point;
}

Geometry readGeoJson(DocView object) {
  Geometry geometry;
  const Value type = object["type"];
  if (type.isIdenticalTo("GeometryCollection")) {
    geometry.form = Form::Collection;
    for (const Value member : readList(object["geometries"])) {
      if (!member.isObject()) fail(ErrorCode::BadValue, "a GeometryCollection holds objects, not {}", describe(member));
      addMember(member.asDocument(), geometry);
    }
    return geometry;
  }
  addMember(object, geometry);
  if (type.isIdenticalTo("Point")) geometry.form = Form::Point;
  if (!geometry.polygons.empty()) geometry.form = Form::Polygons;
  return geometry;
}

Point readGeoJsonPoint(DocView object) {
  if (object.has("type") && !object["type"].isIdenticalTo("Point"))
    fail(ErrorCode::BadValue, "expected a GeoJSON Point, not {}", describe(object));
  readCoordinateSystem(object, false);
  return readPosition(object["coordinates"]);
}

Geometry readStoredGeometry(Value value) {
  if (value.isObject() && !isMeantAsPair(value)) return readGeoJson(value.asDocument());
  return {Form::Pair, {readPair(value, true)}};
}

std::optional<Geometry> storedGeometryOf(Value value) {
  // Scans meet many values that are no geometry, and an exception for each would be slow.
  if (isMeantAsPair(value) ? !pairOf(value, true) : !value.isObject() || !value.asDocument().has("type"))
    return std::nullopt;
  try {
    return readStoredGeometry(value);
  } catch (const Error&) {
    return std::nullopt;
  }
}

void forEachLocation(Value from, std::optional<std::string_view> path, const std::function<void(Value)>& visit) {
  if (!path) {
    if (!from.isMissing()) visit(from);
  } else if (const PathStep step(*path); from.isObject() || (from.isArray() && arrayPosition(step.name))) {
    forEachLocation(from.asDocument()[step.name], step.rest, visit);
  } else if (from.isArray()) {
    for (const Value element : from.asArray()) {
      if (element.isObject()) forEachLocation(element, path, visit);
    }
  }
}

}  // namespace mayfly
