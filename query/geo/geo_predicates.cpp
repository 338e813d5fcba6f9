#include "query/geo/geo_predicates.hpp"

#include <cmath>

#include "core/error.hpp"
#include "core/text.hpp"

namespace mayfly {
namespace {

// Comparing two shapes costs about as much as looking at this many small documents.
constexpr int64_t kShapeTicks = 16;

Value elementAt(Value container, size_t position) { return ArrayView(container.asDocument()).at(position); }

double readRadius(Value circle) {
  const Value radius = elementAt(circle, 1);
  if (!radius.isNumber() || !(radius.toDouble() >= 0))
    fail(ErrorCode::BadValue, "a radius must be a number that is not negative, not {}", describe(radius));
  if (circle.asDocument().count() > 2) fail(ErrorCode::BadValue, "a circle is a center and a radius, and no more");
  return radius.toDouble();
}

Points readFlatRing(Value ring) {
  Points points;
  for (const Field& vertex : ring.asDocument()) points.push_back(readPair(vertex.value));
  if (points.size() < 3) fail(ErrorCode::BadValue, "$polygon must have at least 3 points");
  return points;
}

double readDistance(const Field& field, ErrorCode notNumber, ErrorCode negative) {
  if (!field.value.isNumber()) fail(notNumber, "{} must be a number", field.name);
  if (!(field.value.toDouble() >= 0)) fail(negative, "{} must be non-negative", field.name);
  return field.value.toDouble();
}

bool isNearOperator(std::string_view name) { return name == "$near" || name == "$nearSphere" || name == "$geoNear"; }

}  // namespace

RegionTest::RegionTest(const Clause& clause)
    : PathPredicate(PredicateKind::Geo, clause), isWithin_(clause.name != "$geoIntersects") {
  if (clause.siblings.count() > 1) fail(ErrorCode::BadValue, "{} allows no operator beside it", clause.name);
  if (!clause.operand.isObject() || clause.operand.asDocument().count() != 1)
    fail(ErrorCode::BadValue, "{} takes an object with one shape", clause.name);
  clause.scope.context.operation->tickBytes(clause.operand.bytes().size() * kShapeTicks);
  readRegion(clause.operand.asDocument().first());
  if (flat_ && !isWithin_) fail(ErrorCode::BadValue, "$geoIntersects takes no flat shape");
}

void RegionTest::readRegion(const Field& region) {
  const auto& [name, shape] = region;
  if (!shape.isContainer()) fail(ErrorCode::BadValue, "unknown geo specifier: {}: {}", name, describe(shape));
  if (name == "$box") {
    flat_.emplace(Box::enclosing({readPair(elementAt(shape, 0)), readPair(elementAt(shape, 1))}));
  } else if (name == "$center") {
    flat_.emplace(readPair(elementAt(shape, 0)), readRadius(shape));
  } else if (name == "$polygon") {
    flat_.emplace(readFlatRing(shape));
  } else if (name == "$centerSphere") {
    spherical_.emplace(readPair(elementAt(shape, 0)), readRadius(shape));
    isDisc_ = true;
  } else if (name == "$geometry") {
    const Geometry geometry =
        isMeantAsPair(shape) ? Geometry{Geometry::Form::Pair, {readPair(shape)}} : readGeoJson(shape.asDocument());
    if (isWithin_ && geometry.polygons.empty()) fail(ErrorCode::BadValue, "$geoWithin needs a shape that has an area");
    spherical_.emplace(geometry);
  } else {
    fail(ErrorCode::BadValue, "unknown geo specifier: {}", name);
  }
}

bool RegionTest::matchesValue(Value value, MatchState& state) const {
  const auto geometry = storedGeometryOf(value);
  if (!geometry) return false;
  state.query.operation->tickBytes((value.bytes().size() + operand().bytes().size()) * kShapeTicks);
  if (!spherical_) return flat_ && geometry->isPoint() && flat_->contains(geometry->points.front());
  const auto shape = SphereShape::ofStored(*geometry);
  return shape && (isWithin_ ? spherical_->contains(*shape, *state.query.operation)
                             : spherical_->intersects(*shape, *state.query.operation));
}

std::optional<CellRanges> RegionTest::cover(const std::optional<Grid>& grid) const {
  if (grid && flat_) return grid->cover(flat_->bounds());
  if (grid && spherical_ && isDisc_) return grid->cover(spherical_->bounds());
  if (!grid && spherical_) return spherical_->cover();
  return std::nullopt;
}

Nearness::Nearness(const Clause& clause) : Predicate(PredicateKind::Near, clause.path, clause.siblings) {
  const DocView operators = clause.siblings;
  if (operators.first().name != clause.name || !clause.operand.isContainer())
    fail(ErrorCode::BadValue, "{} takes a point, and must come first in {}", clause.name, describe(operators));
  if (readCenter(clause.operand)) {
    readLegacyOptions(operators);
  } else {
    readGeometryForm(operators);
  }
  if (unit_ == Unit::Radians && !center_.isOnSphere())
    fail(ErrorCode::BadValue, "Legacy point is out of bounds for spherical query");
  clause.scope.context.hasGeoNearMetadata = true;
}

// A pair, a pair and a maximum distance, or a GeoJSON point.
bool Nearness::readCenter(Value center) {
  if (const auto pair = pairOf(center, true)) {
    const Value distance = elementAt(center, 2);
    if (center.asDocument().count() > 3 || !(distance.isMissing() || distance.isNumber())) return false;
    if (distance.isNumber()) farthest_ = readDistance({"max distance", distance}, ErrorCode{18522}, ErrorCode{18522});
    center_ = *pair;
    unit_ = Unit::Grid;
    return true;
  }
  if (isMeantAsPair(center) || !center.asDocument().has("coordinates")) return false;
  center_ = readGeoJsonPoint(center.asDocument());
  unit_ = Unit::Meters;
  return true;
}

void Nearness::readLegacyOptions(DocView operators) {
  for (const Field& field : operators) {
    if (isNearOperator(field.name)) {
      if (!field.value.isContainer() || !readCenter(field.value))
        fail(ErrorCode::BadValue, "{} takes a point", field.name);
      if (field.name == "$nearSphere" && unit_ == Unit::Grid) unit_ = Unit::Radians;
    } else if (field.name == "$minDistance") {
      nearest_ = readDistance(field, ErrorCode{16893}, ErrorCode{16894});
    } else if (field.name == "$maxDistance") {
      farthest_ = readDistance(field, ErrorCode{16895}, ErrorCode{16896});
    } else if (field.name != "$uniqueDocs") {
      fail(ErrorCode{34413}, "invalid argument in geo near query: {}", field.name);
    }
  }
}

void Nearness::readGeometryForm(DocView operators) {
  if (operators.count() > 1)
    fail(ErrorCode::BadValue, "with $geometry, the distances go beside it: {}", describe(operators));
  for (const Field& field : operators.first().value.asDocument()) {
    if (field.name == "$geometry") {
      if (!field.value.isContainer()) continue;
      center_ = readGeoJsonPoint(field.value.asDocument());
      unit_ = Unit::Meters;
    } else if (field.name == "$minDistance" || field.name == "$maxDistance") {
      const double distance = readDistance(field, ErrorCode::BadValue, ErrorCode::BadValue);
      if (std::isinf(distance)) fail(ErrorCode::BadValue, "{} must be finite", field.name);
      (field.name == "$minDistance" ? nearest_ : farthest_) = distance;
    } else {
      fail(ErrorCode::BadValue, "invalid argument in geo near query: {}", field.name);
    }
  }
  if (unit_ != Unit::Meters) fail(ErrorCode::BadValue, "$geometry is required for geo near query");
}

std::optional<double> Nearness::distanceTo(const Geometry& geometry) const {
  if (unit_ == Unit::Grid)
    return geometry.isPoint() ? std::optional(flatDistance(center_, geometry.points.front())) : std::nullopt;
  const auto shape = SphereShape::ofStored(geometry);
  if (!shape) return std::nullopt;
  // Radians go by way of meters, to round as they do on mongod.
  const double meters = shape->radiansFrom(center_) * kEarthRadiusMeters;
  return unit_ == Unit::Meters ? meters : meters / kEarthRadiusMeters;
}

std::optional<Nearness::Match> Nearness::measure(DocView document) const {
  std::optional<Match> best;
  const auto consider = [&](Value location) {
    const auto geometry = storedGeometryOf(location);
    const auto distance = geometry ? distanceTo(*geometry) : std::nullopt;
    if (distance && (!best || *distance < best->distance)) best = {*distance, location};
    return geometry.has_value();
  };
  forEachLocation(document, path(), [&](Value location) {
    if (consider(location) || !location.isArray()) return;
    for (const Value element : location.asArray()) consider(element);
  });
  return best && best->distance >= nearest_ && best->distance <= farthest_ ? best : std::nullopt;
}

double Nearness::reach(const std::optional<Grid>& grid) const {
  if (grid && !grid->bounds().contains(center_))
    fail(ErrorCode{16433}, "point not in interval of [ {}, {} ]", grid->min, grid->max);
  // Beyond both a grid's diagonal and half a great circle.
  constexpr double kAmple = 4;
  if (grid && unit_ == Unit::Grid) return std::min(farthest_, kAmple * (grid->max - grid->min));
  return std::min(farthest_, unit_ == Unit::Meters ? kAmple * kEarthRadiusMeters : kAmple);
}

CellRanges Nearness::cover(const std::optional<Grid>& grid, double distance) const {
  if (grid && unit_ == Unit::Grid) return grid->cover(Box::around(center_, distance));
  const SphereShape disc(center_, unit_ == Unit::Meters ? distance / kEarthRadiusMeters : distance);
  return grid ? grid->cover(disc.bounds()) : disc.cover();
}

bool Nearness::matches(DocView document, MatchState& state) const {
  const bool isMeasured = state.metadata != nullptr && state.metadata->geoNearDistance;
  return isMeasured || measure(document);
}

}  // namespace mayfly
