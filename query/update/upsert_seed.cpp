#include "query/update/upsert_seed.hpp"

#include "core/error.hpp"
#include "core/field_path.hpp"
#include "query/update/update_tree.hpp"

namespace mayfly {
namespace {

// Every part is a plain name here, `$` too.
UpdateNode& placeEquality(UpdateNode& root, std::string_view path) {
  if (path.empty()) fail(ErrorCode::IllegalOperation, "An upsert cannot take a field with no name from its filter");
  UpdateNode* node = &root;
  for (std::optional<std::string_view> rest = path; rest && node != nullptr;) {
    const PathStep step(*rest);
    node = node->field(step.name);
    rest = step.rest;
  }
  if (node == nullptr || !node->isVacant()) {
    fail(ErrorCode::NotSingleValueField, "cannot infer query fields to set, path '{}' is matched twice", path);
  }
  return *node;
}

}  // namespace

Document upsertSeed(const Predicate& filter, SeedFields fields, QueryContext& context) {
  UpdateNode root;
  std::vector<ModifierPtr> assignments;
  const auto take = [&](const Predicate& condition) {
    const std::string_view path = condition.path();
    if (condition.kind() != PredicateKind::Equal) return;
    if (fields == SeedFields::OnlyId && path != "_id") {
      if (!isPathPrefix("_id", path)) return;
      fail(ErrorCode::NotExactValueField, "A replacement needs the whole '_id' from its filter, not '{}'", path);
    }
    assignments.push_back(parseSet({"$eq", path, condition.operand()}, context));
    placeEquality(root, path).modifier = assignments.back().get();
  };
  take(filter);
  if (filter.kind() == PredicateKind::And) {
    for (const auto& condition : filter.children()) take(*condition);
  }

  Arena arena;
  Builder seed;
  writeChanged({}, planChanges(root, {.query = context, .arena = arena, .inserting = true}), seed);
  return Document(seed.finish());
}

}  // namespace mayfly
