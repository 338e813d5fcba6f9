// The values that a filter's path reaches, under mongod's rules for arrays. Allocates nothing; any thread.
//
// A path fans out over the objects of an array, but enters an array inside an array only by a numeric part. An object
// that lacks the path yields a missing value, while a scalar inside an array yields nothing.
#pragma once

#include <optional>
#include <string_view>

#include "core/field_path.hpp"
#include "core/operation.hpp"

namespace mayfly {

// What a path yields when it ends at an array.
enum class LeafArray : uint8_t { ElementsThenWhole, Elements, Whole };

// Stops at the first value for which `test` is true.
template <typename Test>
class PathWalk {
 public:
  PathWalk(LeafArray leaf, Operation& operation, Test test) : leaf_(leaf), operation_(operation), test_(test) {}

  bool anyIn(DocView document, std::string_view path) {
    const PathStep step(path);
    return anyFrom(document[step.name], step.rest);
  }

  // Continues at `value`, with `rest` still to follow.
  bool anyFrom(Value value, std::optional<std::string_view> rest) {
    if (value.isArray()) {
      // mongod takes a trailing dot after an array for the end of the path.
      return rest && !rest->empty() ? anyBelow(value, *rest) : anyAtLeaf(value);
    }
    if (!rest) return test_(value);
    return value.isObject() ? anyIn(value.asDocument(), *rest) : test_(Value());
  }

  // After a hit: where it was in the outermost array that the path fanned out over.
  std::optional<size_t> position() const { return position_; }

 private:
  bool anyAtLeaf(Value array) {
    if (leaf_ != LeafArray::Whole) {
      size_t position = 0;
      for (const Value element : array.asArray()) {
        operation_.tick();
        if (test_(element)) return hitAt(position);
        ++position;
      }
    }
    return leaf_ != LeafArray::Elements && test_(array);
  }

  bool anyBelow(Value array, std::string_view path) {
    const PathStep step(path);
    const std::optional<size_t> named = arrayPosition(step.name);
    size_t position = 0;
    for (const Value element : array.asArray()) {
      operation_.tick();
      if (element.isObject() && anyFrom(element.asDocument()[step.name], step.rest)) return hitAt(position);
      if (named == position) {
        if (!step.rest && test_(element)) return true;
        if (step.rest && element.isObject() && anyIn(element.asDocument(), *step.rest)) return true;
        if (step.rest && element.isArray() && anyBelow(element, *step.rest)) return true;
      }
      ++position;
    }
    return false;
  }

  bool hitAt(size_t position) {
    position_ = position;
    return true;
  }

  LeafArray leaf_;
  Operation& operation_;
  Test test_;
  std::optional<size_t> position_;
};

}  // namespace mayfly
