// An update made of operators such as $set.
#include <algorithm>

#include "core/error.hpp"
#include "core/field_path.hpp"
#include "query/update/storage_rules.hpp"
#include "query/update/update_kinds.hpp"
#include "query/update/update_tree.hpp"
#include "query/update/upsert_seed.hpp"

namespace mayfly {
namespace {

const UpdateOperator& findOperator(std::string_view name) {
  const auto table = updateOperators();
  const auto found = std::find_if(table.begin(), table.end(), [&](const auto& row) { return row.name == name; });
  if (found == table.end()) {
    fail(ErrorCode::FailedToParse, "Unknown modifier: {}. Expected an update operator, or a pipeline as an array",
         name);
  }
  return *found;
}

std::string_view renameDestination(const ModifierSpec& spec) {
  if (!spec.operand.isString()) fail(ErrorCode::BadValue, "The new name for '{}' must be a string", spec.path);
  const std::string_view path = spec.operand.asString();
  if (path.find('\0') != std::string_view::npos) fail(ErrorCode{9867600}, "Field name can't contain null bytes");
  checkUpdatePath(path);
  return path;
}

// An insert or an upsert may have stored a top-level name that begins with `$`. An update may only remove that
// field, or change something inside it.
void checkWrittenNames(const std::vector<FieldChange>& changes) {
  for (const FieldChange& change : changes) {
    const bool changesInside = change.kind == FieldChange::Kind::Nested && !change.before.isMissing();
    if (change.kind != FieldChange::Kind::Remove && !changesInside) checkStoredName(change.name);
  }
}

class OperatorUpdate final : public Update {
 public:
  OperatorUpdate(DocView operators, ArrayFilters filters, QueryContext& context)
      : context_(context), filters_(std::move(filters)) {
    for (const auto& [name, fields] : operators) {
      const UpdateOperator& known = findOperator(name);
      if (!fields.isObject()) {
        fail(ErrorCode::FailedToParse, "{} needs an object of fields, not type {}", name, typeName(fields.type()));
      }
      for (const auto& [path, operand] : fields.asDocument()) add(known, {name, path, operand});
    }
    for (const auto& [identifier, filter] : filters_) {
      if (!filter.used) fail(ErrorCode::FailedToParse, "The array filter '{}' was not used in the update", identifier);
    }
  }

  bool isReplacement() const override { return false; }
  bool needsPosition() const override { return needsPosition_; }

  UpdateResult apply(DocView before, std::optional<size_t> position) override {
    Arena arena;
    const std::vector<FieldChange> changes = planChanges(root_, {context_, arena, before, position});
    if (changes.empty()) return {};
    checkWrittenNames(changes);
    Builder out;
    writeChanged(before, changes, out);
    const DocView after = out.finish();
    checkStoredSize(after.size(), false);
    UpdateResult result{Document(after)};
    out.clear();
    writeDiff(Type::Object, changes, out);
    result.diff = Document(out.finish());
    return result;
  }

  Document buildUpsert(const Predicate& filter) override {
    const Document seed = upsertSeed(filter, SeedFields::All, context_);
    Arena arena;
    Builder out;
    writeChanged(seed.value(), planChanges(root_, {context_, arena, seed.view(), std::nullopt, true}), out);
    const DocView document = out.finish();
    checkStoredId(document["_id"]);
    return withIdFirst(document["_id"], document, true);
  }

 private:
  void add(const UpdateOperator& known, const ModifierSpec& spec) {
    context_.operation->tick();
    checkUpdatePath(spec.path);
    std::string_view written = spec.path;
    if (known.parse == parseRename) {
      place(spec.path).modifier = keep(parseUnset(spec, context_));
      written = renameDestination(spec);
    }
    // A bad operand is reported before a conflict.
    const Modifier* modifier = keep(known.parse(spec, context_));
    place(written).modifier = modifier;
  }

  const Modifier* keep(ModifierPtr modifier) { return modifiers_.emplace_back(std::move(modifier)).get(); }

  UpdateNode& place(std::string_view path) {
    UpdateNode* node = &root_;
    for (std::optional<std::string_view> rest = path; rest && node != nullptr;) {
      const PathStep step(*rest);
      node = descend(*node, step.name);
      rest = step.rest;
    }
    if (node == nullptr || !node->isVacant()) {
      fail(ErrorCode::ConflictingUpdateOperators, "Updating the path '{}' would create a conflict", path);
    }
    return *node;
  }

  UpdateNode* descend(UpdateNode& parent, std::string_view part) {
    const auto identifier = filterIdentifier(part);
    if (!identifier) {
      if (part == kPositionalPart) needsPosition_ = parent.hasPositional = true;
      return parent.field(part);
    }
    const ElementFilter* filter = identifier->empty() ? nullptr : &useFilter(*identifier);
    UpdateNode* child = parent.elements(*identifier);
    if (child != nullptr) child->filter = filter;
    return child;
  }

  const ElementFilter& useFilter(std::string_view identifier) {
    const auto found = filters_.find(identifier);
    if (found == filters_.end()) fail(ErrorCode::BadValue, "No array filter found for identifier '{}'", identifier);
    found->second.used = true;
    return found->second;
  }

  QueryContext& context_;
  ArrayFilters filters_;
  std::vector<ModifierPtr> modifiers_;
  UpdateNode root_;
  bool needsPosition_ = false;
};

}  // namespace

std::unique_ptr<Update> parseOperatorUpdate(DocView operators, ArrayFilters filters, QueryContext& context) {
  return std::make_unique<OperatorUpdate>(operators, std::move(filters), context);
}

}  // namespace mayfly
