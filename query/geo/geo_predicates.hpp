// The geospatial operators of filters. Immutable and usable on any thread.
#pragma once

#include <limits>

#include "core/builder.hpp"
#include "query/geo/sphere.hpp"
#include "query/match/path_predicate.hpp"

namespace mayfly {

// $geoWithin and $geoIntersects.
class RegionTest final : public PathPredicate {
 public:
  // Of a predicate of the kind Geo.
  static const RegionTest& of(const Predicate& predicate) { return static_cast<const RegionTest&>(predicate); }

  explicit RegionTest(const Clause& clause);

  bool matchesValue(Value value, MatchState& state) const override;
  // The cells in which every match has a key, on a 2d index's grid or else on the sphere. Nothing if it cannot tell.
  std::optional<CellRanges> cover(const std::optional<Grid>& grid) const;

 private:
  void readRegion(const Field& region);

  bool isWithin_;
  bool isDisc_ = false;
  // One of these is set.
  std::optional<FlatRegion> flat_;
  std::optional<SphereShape> spherical_;
};

// $near and $nearSphere. As a predicate it tests the range of distances; the order is the planner's business.
class Nearness final : public Predicate {
 public:
  // Of a predicate of the kind Near.
  static const Nearness& of(const Predicate& predicate) { return static_cast<const Nearness&>(predicate); }

  explicit Nearness(const Clause& clause);

  // Distances are in meters from a GeoJSON point, in radians for $nearSphere from a pair, and else in grid units.
  struct Match {
    double distance;
    // The document's nearest geometry.
    Value location;
  };
  // Nothing if that is out of range, or there is none.
  std::optional<Match> measure(DocView document) const;

  // Whether a 2d index with this grid can serve it, or else a 2dsphere index.
  bool canUse(const std::optional<Grid>& grid) const { return grid ? unit_ != Unit::Meters : unit_ != Unit::Grid; }
  // Nothing in such an index is both farther and in range. Throws if the center is off the grid.
  double reach(const std::optional<Grid>& grid) const;
  CellRanges cover(const std::optional<Grid>& grid, double distance) const;

  bool matches(DocView document, MatchState& state) const override;
  void explain(Builder& out) const override { out.add(path(), operand()); }

 private:
  enum class Unit : uint8_t { Grid, Radians, Meters };

  bool readCenter(Value center);
  void readLegacyOptions(DocView operators);
  void readGeometryForm(DocView operators);
  std::optional<double> distanceTo(const Geometry& geometry) const;

  Point center_;
  Unit unit_ = Unit::Grid;
  double nearest_ = 0;
  double farthest_ = std::numeric_limits<double>::infinity();
};

}  // namespace mayfly
