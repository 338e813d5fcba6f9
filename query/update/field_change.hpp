// FieldChange: what an update does to one field, worked out before anything is written. The new document and the diff
// for the log are both written from the same changes, so they cannot disagree.
// Changes view the old document, the update and an arena. Pure functions.
#pragma once

#include <string_view>
#include <vector>

#include "core/builder.hpp"

namespace mayfly {

struct FieldChange {
  enum class Kind : uint8_t {
    Set,       // to `after`
    Remove,    // from an object
    Append,    // the elements of `after` to the array `before`
    Nested,    // inside `before`, or inside a new object if that is missing
    Truncate,  // the array that holds this change, at `position`; only in a diff
  };

  Kind kind;
  // The diff shows the field's whole new value, and not what changed inside it.
  bool logWhole = false;
  // In an array.
  uint32_t position = 0;
  // Points into the old document if the field was there. Empty for a new element of an array.
  std::string_view name;
  Value before;
  Value after;
  // In the order of the diff; by position in an array.
  std::vector<FieldChange> nested;
};

// Adds the fields of the object or array `before` with the changes made. Unchanged runs are copied as bytes.
void writeChanged(Value before, const std::vector<FieldChange>& changes, Builder& out);

// Adds the fields of mongod's `$v: 2` diff for an object, or for an array.
void writeDiff(Type container, const std::vector<FieldChange>& changes, Builder& out);

}  // namespace mayfly
