// Coordinates as GeoJSON and legacy pairs give them. Reading checks their form, and sphere.hpp that they make a shape.
// Plain values and pure functions.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "core/value.hpp"

namespace mayfly {

// Longitude and latitude, where it is on the sphere.
struct Point {
  double x = 0;
  double y = 0;

  bool isOnSphere() const { return x >= -180 && x <= 180 && y >= -90 && y <= 90; }
  bool operator==(const Point&) const = default;
};

using Points = std::vector<Point>;

struct Geometry {
  enum class Form : uint8_t { Pair, Point, Polygons, Collection, Other };

  bool isPoint() const { return form == Form::Pair || form == Form::Point; }

  Form form = Form::Other;
  Points points;
  std::vector<Points> lines;
  // Each is a closed ring and its holes.
  std::vector<std::vector<Points>> polygons;
  // The one ring has its inside on the left, however large that is. Otherwise the smaller side is the inside.
  bool windsStrictly = false;
};

// Whether `value` is meant as a legacy pair rather than as GeoJSON.
bool isMeantAsPair(Value value);

// Two finite numbers, in an array or an object.
std::optional<Point> pairOf(Value value, bool allowsMore = false);

// These throw BadValue.
Point readPair(Value value, bool allowsMore = false);
Geometry readGeoJson(DocView object);
// Its "type" may be left out.
Point readGeoJsonPoint(DocView object);
// A pair or GeoJSON, as a document holds it.
Geometry readStoredGeometry(Value value);

// Nothing where readStoredGeometry() would throw.
std::optional<Geometry> storedGeometryOf(Value value);

// What `path` leads to. Arrays on the way fan out, but one at the end is whole, since it may be a pair.
void forEachLocation(Value from, std::optional<std::string_view> path, const std::function<void(Value)>& visit);

}  // namespace mayfly
