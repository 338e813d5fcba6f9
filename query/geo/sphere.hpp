// Shapes on the sphere. Only sphere.cpp sees S2, whose headers are slow to compile.
// Immutable and usable on any thread.
#pragma once

#include <memory>

#include "query/geo/cells.hpp"
#include "query/geo/plane.hpp"

namespace mayfly {

class Operation;

inline constexpr double kEarthRadiusMeters = 6'378'100;

class SphereShape {
 public:
  // Throws BadValue if it is not on the sphere, or has a ring that is open, crosses itself or is no proper hole.
  explicit SphereShape(const Geometry& geometry);
  // A disc.
  SphereShape(Point center, double radians);
  // Nothing where the constructor would throw, and for a shape that no document may have.
  static std::optional<SphereShape> ofStored(const Geometry& geometry);

  // A point on an edge is inside.
  bool contains(const SphereShape& other, Operation& operation) const;
  bool intersects(const SphereShape& other, Operation& operation) const;
  // To its nearest point.
  double radiansFrom(Point point) const;

  // The keys of a document with this shape.
  std::vector<uint64_t> cells() const;
  // Every shape that touches this one has a key in these.
  CellRanges cover() const;
  // In longitude and latitude.
  Box bounds() const;

 private:
  struct Parts;
  std::shared_ptr<const Parts> parts_;
};

}  // namespace mayfly
