// The paths of an update's operators as one tree, in which two that overlap cannot both be placed.
// Nodes view their names and modifiers, so a copy is cheap. Belongs to one operation.
#pragma once

#include <map>
#include <string_view>
#include <vector>

#include "query/update/element_filter.hpp"
#include "query/update/field_change.hpp"
#include "query/update/modifier.hpp"
#include "query/update/update_path.hpp"

namespace mayfly {

// Either a leaf with a modifier, or a branch with children.
struct UpdateNode {
  // The child for a field name. Null if this is a leaf or a branch of the other sort.
  UpdateNode* field(std::string_view name) { return child(name, false); }
  // The same for the elements that an identifier picks.
  UpdateNode* elements(std::string_view identifier) { return child(identifier, true); }
  bool isVacant() const { return modifier == nullptr && children.empty(); }
  // Takes over the paths of another node that turned out to stand for the same place. Throws if they overlap.
  void merge(const UpdateNode& other);

  const Modifier* modifier = nullptr;
  std::map<std::string_view, UpdateNode, PartOrder> children;
  // The children's names are identifiers of array filters.
  bool overElements = false;
  // The child named `$` stands for the position that the filter matched.
  bool hasPositional = false;
  // Of a child that is named by an identifier; null for `$[]`.
  const ElementFilter* filter = nullptr;

 private:
  UpdateNode* child(std::string_view name, bool isIdentifier);
};

// What the tree does to the run's document; empty if nothing. Throws where it cannot be applied.
std::vector<FieldChange> planChanges(const UpdateNode& root, const UpdateRun& run);

}  // namespace mayfly
