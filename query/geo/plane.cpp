#include "query/geo/plane.hpp"

#include <algorithm>
#include <cmath>

namespace mayfly {
namespace {

constexpr int kBitsPerAxis = 32;
// A box is covered by at most this many cells each way.
constexpr uint64_t kCellsAcross = 4;

uint64_t stepOf(const Grid& grid, double coordinate) {
  const double step = std::ldexp((coordinate - grid.min) / (grid.max - grid.min), kBitsPerAxis);
  return step > 0 ? static_cast<uint64_t>(std::min(step, 0x1p32 - 1)) : 0;
}

uint64_t interleave(uint64_t x, uint64_t y) {
  uint64_t cell = 0;
  for (int bit = kBitsPerAxis - 1; bit >= 0; --bit) cell = cell << 2 | (x >> bit & 1) << 1 | (y >> bit & 1);
  return cell;
}

// By the even-odd rule, with a ray to the right. As on mongod, corners and level or upright edges are inside, but a
// point on a slanting edge counts as lying to the left of it.
bool ringContains(const Points& ring, Point point) {
  bool inside = false;
  Point from = ring.back();
  for (const Point to : ring) {
    const Box edge{{std::min(from.x, to.x), std::min(from.y, to.y)}, {std::max(from.x, to.x), std::max(from.y, to.y)}};
    if (point == to || ((from.x == to.x || from.y == to.y) && edge.contains(point))) return true;
    if (point.y > edge.low.y && point.y <= edge.high.y &&
        point.x <= (point.y - from.y) * (to.x - from.x) / (to.y - from.y) + from.x)
      inside = !inside;
    from = to;
  }
  return inside;
}

}  // namespace

Box Box::around(Point center, double radius) {
  // With room for the rounding of a distance.
  const double reach = radius + (radius + std::abs(center.x) + std::abs(center.y)) * 1e-12;
  return {{center.x - reach, center.y - reach}, {center.x + reach, center.y + reach}};
}

Box Box::enclosing(const Points& points) {
  Box box{points.front(), points.front()};
  for (const Point point : points) {
    box.low = {std::min(box.low.x, point.x), std::min(box.low.y, point.y)};
    box.high = {std::max(box.high.x, point.x), std::max(box.high.y, point.y)};
  }
  return box;
}

double flatDistance(Point a, Point b) {
  const double across = a.x - b.x;
  const double up = a.y - b.y;
  // std::hypot rounds differently from mongod.
  return across == 0 || up == 0 ? std::abs(across + up) : std::sqrt(across * across + up * up);
}

bool FlatRegion::contains(Point point) const {
  if (!bounds_.contains(point)) return false;
  if (radius_) return flatDistance(center_, point) <= *radius_;
  return ring_.empty() || ringContains(ring_, point);
}

uint64_t Grid::cellOf(Point point) const { return interleave(stepOf(*this, point.x), stepOf(*this, point.y)); }

CellRanges Grid::cover(const Box& box) const {
  const uint64_t left = stepOf(*this, box.low.x);
  const uint64_t right = stepOf(*this, box.high.x);
  const uint64_t bottom = stepOf(*this, box.low.y);
  const uint64_t top = stepOf(*this, box.high.y);
  int shift = 0;
  while ((right >> shift) - (left >> shift) >= kCellsAcross || (top >> shift) - (bottom >> shift) >= kCellsAcross)
    ++shift;
  CellRanges ranges;
  for (uint64_t x = left >> shift; x <= right >> shift; ++x) {
    for (uint64_t y = bottom >> shift; y <= top >> shift; ++y) {
      const uint64_t first = interleave(x << shift, y << shift);
      ranges.push_back({first, first + ((uint64_t{1} << (2 * shift)) - 1)});
    }
  }
  return ranges;
}

}  // namespace mayfly
