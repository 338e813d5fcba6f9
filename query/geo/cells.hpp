// Both geospatial indexes number the cells of a quadtree along a curve, so that a region is a few ranges of numbers.
#pragma once

#include <cstdint>
#include <vector>

namespace mayfly {

// Includes both ends.
struct CellRange {
  uint64_t first;
  uint64_t last;
};

// In any order, and perhaps overlapping.
using CellRanges = std::vector<CellRange>;

}  // namespace mayfly
