// The keys of 2d and 2dsphere indexes: every combination of a cell for each geometry field and a value for each other
// field. Immutable and usable on any thread.
#pragma once

#include "query/geo/plane.hpp"
#include "storage/index_keys.hpp"

namespace mayfly {

class GeoIndex final : public KeySource {
 public:
  // Of an index of the kind Flat or Spherical.
  static const GeoIndex& of(const IndexDefinition& index) { return static_cast<const GeoIndex&>(*index.keySource); }
  // A cell as a part of a key. It is a timestamp, whose encoding orders 64 bits in the fewest bytes.
  static Value partOf(uint64_t cell) { return Timestamp::fromBits(cell); }

  // Throws for options that mongod refuses.
  explicit GeoIndex(const IndexDefinition& index);

  // Set for a 2d index.
  const std::optional<Grid>& grid() const { return grid_; }
  // Whether it leaves out documents that have no geometry.
  bool isSparse() const { return isSparse_; }

  void forEachKey(const IndexDefinition& index, DocView document, MultikeyPaths& arrays,
                  const KeyVisitor& visit) const override;

 private:
  std::optional<Grid> grid_;
  bool isSparse_ = true;
};

}  // namespace mayfly
