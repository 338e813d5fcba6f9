// Flat geometry: the regions of $box, $center and $polygon, and the grid of a 2d index. Plain values.
#pragma once

#include "query/geo/cells.hpp"
#include "query/geo/geometry.hpp"

namespace mayfly {

struct Box {
  static Box around(Point center, double radius);
  static Box enclosing(const Points& points);

  bool contains(Point point) const {
    return point.x >= low.x && point.x <= high.x && point.y >= low.y && point.y <= high.y;
  }

  Point low;
  Point high;
};

double flatDistance(Point a, Point b);

class FlatRegion {
 public:
  explicit FlatRegion(Box box) : bounds_(box) {}
  FlatRegion(Point center, double radius) : bounds_(Box::around(center, radius)), center_(center), radius_(radius) {}
  explicit FlatRegion(Points ring) : bounds_(Box::enclosing(ring)), ring_(std::move(ring)) {}

  bool contains(Point point) const;
  const Box& bounds() const { return bounds_; }

 private:
  Box bounds_;
  Point center_;
  std::optional<double> radius_;
  Points ring_;
};

// A square from `min` to `max`, in 2^32 steps each way.
struct Grid {
  Box bounds() const { return {{min, min}, {max, max}}; }
  uint64_t cellOf(Point point) const;
  CellRanges cover(const Box& box) const;

  double min = -180;
  double max = 180;
};

}  // namespace mayfly
