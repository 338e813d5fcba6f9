// The specification of $set, in which every value is an expression or an object of further fields.

#include "core/text.hpp"
#include "query/expression/names.hpp"
#include "query/expression/parser.hpp"
#include "query/projection/tree.hpp"

namespace mayfly {
namespace {

bool holdsFields(Value spec) {
  if (!spec.isObject() || spec.asDocument().empty()) return false;
  for (const Field& field : spec.asDocument()) {
    if (isOperatorName(field.name)) {
      if (spec.asDocument().count() == 1) return false;
      fail(ErrorCode{40181}, "an operator must be alone in its object: {}", describe(spec));
    }
    if (field.name.find('.') != std::string_view::npos) {
      fail(ErrorCode{40183}, "the dotted name {} may not stand inside an object", describe(field.name));
    }
    checkFieldPath(field.name);
  }
  return true;
}

void addField(ProjectionTree& tree, const std::string& path, Value spec, QueryContext& context) {
  checkFieldPath(path);
  if (holdsFields(spec)) {
    for (const Field& field : spec.asDocument())
      addField(tree, path + '.' + std::string(field.name), field.value, context);
  } else if (tree.add(path, ProjectionTree::Action::Compute, parseExpression(spec, context)) !=
             ProjectionTree::Collision::None) {
    fail(ErrorCode{40176}, "the path {} conflicts with another that is also set", describe(path));
  }
}

}  // namespace

std::unique_ptr<Projection> Projection::parseAddedFields(DocView spec, QueryContext& context) {
  auto tree = std::make_unique<ProjectionTree>(context);
  for (const Field& field : spec) addField(*tree, std::string(field.name), field.value, context);
  return tree;
}

}  // namespace mayfly
