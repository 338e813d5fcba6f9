// A wildcard index: a key for each scalar below the paths that it covers, made of the path and the value, between any
// ordinary fields. An empty object and an array within an array count as scalars. Immutable and usable on any thread.
#pragma once

#include <set>
#include <string>

#include "storage/index.hpp"

namespace mayfly {

class WildcardIndex final : public KeySource {
 public:
  // Of an index of the kind Wildcard.
  static const WildcardIndex& of(const IndexDefinition& index) {
    return static_cast<const WildcardIndex&>(*index.keySource);
  }
  // The multikey bits of a path. Paths are noted by their hashes, which bounds the memory and errs on the safe side.
  static uint64_t arraysOn(std::string_view path, const IndexDefinition& definition, const Index& index);

  // Throws for a projection or a key that mongod refuses.
  WildcardIndex(const IndexDefinition& index, Operation& operation);

  // Which field of the index holds the path. The value follows it.
  size_t pathField() const { return pathField_; }
  bool covers(std::string_view path) const;

  void forEachKey(const IndexDefinition& index, DocView document, MultikeyPaths& arrays,
                  const KeyVisitor& visit) const override;

 private:
  class Walker;

  void readProjection(DocView projection, const std::string& prefix, std::optional<bool>& includesId);
  void checkOrdinaryField(std::string_view path, bool hasProjection) const;
  bool listsAncestorOf(std::string_view path) const;
  bool listsDescendantOf(std::string_view path) const;

  size_t pathField_ = 0;
  // The paths that it covers, or else those that it does not.
  std::set<std::string, std::less<>> listed_;
  bool listsCovered_ = false;
};

}  // namespace mayfly
