#include "query/pipeline/dependencies.hpp"

#include <set>

#include "core/field_path.hpp"
#include "query/expression/parser.hpp"
#include "query/pipeline/pipeline.hpp"
#include "query/plan/conjunction.hpp"
#include "query/projection/projection.hpp"
#include "query/projection/tree.hpp"

namespace mayfly {
namespace {

using Names = std::set<std::string_view>;

bool holdsPaths(Value spec) { return spec.isObject() && !isOperatorObject(spec); }

bool turnsOff(Value spec) {
  for (const Field& field : holdsPaths(spec) ? spec.asDocument() : DocView()) {
    if (turnsOff(field.value)) return true;
  }
  return spec.isBoolOrNumber() && !spec.isTruthy();
}

bool visitReference(std::string_view text, const PathVisitor& visit) {
  if (!text.starts_with("$$")) {
    visit(text.substr(1));
    return true;
  }
  const PathStep variable(text.substr(2));
  if (variable.name != "ROOT" && variable.name != "CURRENT") return true;
  if (variable.rest) visit(*variable.rest);
  return variable.rest.has_value();
}

// Follows one chain of stages, and notes the fields of its input that they read.
class FieldUse {
 public:
  enum class Rest : uint8_t { PassedOn, Dropped, Read };

  FieldUse(Names& read, Names written) : read_(read), written_(std::move(written)) {}

  // Says what becomes of the fields that have not been noted.
  Rest add(const Field& stage) {
    const auto& [name, spec] = stage;
    Rest rest = Rest::PassedOn;
    if (name == "$group" || name == "$bucketAuto" || name == "$replaceRoot" || name == "$replaceWith" ||
        name == "$count") {
      evaluate(spec);
      rest = Rest::Dropped;
    } else if (name == "$project" && !isExclusion(spec.asDocument())) {
      include(spec.asDocument());
      rest = Rest::Dropped;
    } else if (name == "$facet") {
      rest = branch(spec.asDocument());
    } else if (!passThrough(name, spec)) {
      rest = Rest::Read;
    }
    return readsAll_ ? Rest::Read : rest;
  }

 private:
  // False unless it is a stage that passes on the fields that it does not name.
  bool passThrough(std::string_view name, Value spec) {
    const DocView options = containerOrEmpty(spec);
    if (name == "$match") {
      for (const Field& condition : options) readsAll_ |= !visitConditionPaths(condition, reader());
    } else if (name == "$sort") {
      for (const Field& part : options) sortBy(part.name);
    } else if (name == "$set" || name == "$addFields") {
      evaluate(spec);
      writeAll(options);
    } else if (name == "$setWindowFields") {
      evaluate(spec);
      for (const Field& output : options["output"].asDocument()) write(output.name);
    } else if (name == "$unwind") {
      evaluate(spec);
      if (options["includeArrayIndex"].isString()) write(options["includeArrayIndex"].asString());
    } else if (name == "$lookup" || name == "$graphLookup") {
      if (options["localField"].isString()) read(options["localField"].asString());
      evaluate(options[name == "$lookup" ? "let" : "startWith"]);
      write(options["as"].asString());
    } else if (name == "$densify") {
      read(options["field"].asString());
      for (const Field& path : containerOrEmpty(options["partitionByFields"])) read(path.value.asString());
    } else {
      return name == "$project" || name == "$unset" || name == "$skip" || name == "$limit" || name == "$sample" ||
             name == "$unionWith";
    }
    return true;
  }

  void include(DocView projection) {
    evaluate(projection);
    if (!projection.has("_id")) read("_id");
    for (const auto& [path, spec] : projection) {
      if (spec.isBoolOrNumber() ? spec.isTruthy() : holdsPaths(spec) || PathStep(path).rest) read(path);
    }
  }

  Rest branch(DocView facets) {
    for (const Field& facet : facets) {
      FieldUse use(read_, written_);
      Rest rest = Rest::PassedOn;
      for (const Value stage : facet.value.asArray()) {
        if (rest == Rest::PassedOn) rest = use.add(stageField(stage));
      }
      if (rest != Rest::Dropped) return Rest::Read;
    }
    return Rest::Dropped;
  }

  void read(std::string_view path) {
    if (const std::string_view name = PathStep(path).name; !written_.contains(name)) read_.insert(name);
  }
  // As on mongod, a position that only a sort reads is taken for a field's name, so the elements are lost.
  void sortBy(std::string_view path) {
    if (!hasPositionalPart(path) || written_.contains(PathStep(path).name)) return read(path);
    read_.insert(path);
  }
  PathVisitor reader() {
    return [this](std::string_view path) { read(path); };
  }
  void evaluate(Value spec) { readsAll_ |= !visitExpressionPaths(spec, reader()); }

  // Writing below a field keeps the rest of it.
  void write(std::string_view path) {
    if (PathStep(path).rest) return read(path);
    written_.insert(path);
  }
  void writeAll(DocView fields) {
    for (const auto& [path, spec] : fields) holdsPaths(spec) ? read(path) : write(path);
  }

  Names& read_;
  Names written_;
  bool readsAll_ = false;
};

class Narrowing final : public Stage {
 public:
  Narrowing(const Names& kept, QueryContext& context) : Stage({}, context), projection_(context) {
    projection_.keepOtherFields(false);
    for (const std::string_view path : kept) {
      bool hasKeptAncestor = false;
      for (size_t dot = path.find('.'); dot != std::string_view::npos; dot = path.find('.', dot + 1))
        hasKeptAncestor = hasKeptAncestor || kept.contains(path.substr(0, dot));
      if (!hasKeptAncestor) projection_.add(path, ProjectionTree::Action::Keep);
    }
  }

  bool next(Row& row) override {
    if (!input().next(row)) return false;
    row.document = projection_.apply(row);
    return true;
  }
  void releaseRow() override { projection_.releaseResult(); }

 private:
  ProjectionTree projection_;
};

}  // namespace

bool visitExpressionPaths(Value expression, const PathVisitor& visit) {
  if (isReference(expression)) return visitReference(expression.asString(), visit);
  for (const auto& [name, value] : containerOrEmpty(expression)) {
    if (name == "$literal" || name == "$const") continue;
    // A $getField without an input reads the row, and so does whatever follows a new meaning for CURRENT.
    if (name == "CURRENT" || (name == "$getField" && !containerOrEmpty(value).has("input"))) return false;
    for (const Field& part : name == "sortBy" ? containerOrEmpty(value) : DocView()) visit(part.name);
    if (!visitExpressionPaths(value, visit)) return false;
  }
  return true;
}

bool visitConditionPaths(const Field& condition, const PathVisitor& visit) {
  if (!condition.name.starts_with('$')) {
    visit(condition.name);
    return true;
  }
  if (condition.name == "$expr") return visitExpressionPaths(condition.value, visit);
  if (condition.name != "$and" && condition.name != "$or" && condition.name != "$nor") return false;
  for (const Value clause : condition.value.asArray()) {
    for (const Field& inner : clause.asDocument()) {
      if (!visitConditionPaths(inner, visit)) return false;
    }
  }
  return true;
}

bool mentionsOperator(Value spec, std::string_view name) {
  for (const Field& field : containerOrEmpty(spec)) {
    if (field.name == name || mentionsOperator(field.value, name)) return true;
  }
  return false;
}

bool isExclusion(DocView projection) {
  for (const auto& [path, spec] : projection) {
    const bool goesWithEither = path == "_id" && spec.isBoolOrNumber() && projection.count() > 1;
    if (!goesWithEither && turnsOff(spec)) return true;
  }
  return false;
}

std::unique_ptr<Stage> makeNarrowing(std::span<const std::unique_ptr<Stage>> stages, QueryContext& context) {
  Names read;
  FieldUse use(read, {});
  bool copiesRows = false;
  for (const auto& stage : stages) {
    const Field& spec = stage->spec();
    context.operation->tickBytes(spec.value.bytes().size());
    const FieldUse::Rest rest = use.add(spec);
    if (rest == FieldUse::Rest::Read) break;
    if (rest == FieldUse::Rest::Dropped) {
      const bool holdsRows = spec.name == "$facet" || spec.name == "$bucketAuto";
      return copiesRows || holdsRows ? std::make_unique<Narrowing>(read, context) : nullptr;
    }
    copiesRows = copiesRows || (spec.name != "$match" && spec.name != "$skip" && spec.name != "$limit");
  }
  return nullptr;
}

}  // namespace mayfly
