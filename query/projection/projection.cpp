// The specifications of `find` and $project, which either include or exclude.

#include "query/projection/projection.hpp"

#include "core/text.hpp"
#include "query/expression/names.hpp"
#include "query/expression/parser.hpp"
#include "query/match/parser.hpp"
#include "query/projection/array_operators.hpp"
#include "query/projection/tree.hpp"

namespace mayfly {
namespace {

using Action = ProjectionTree::Action;

class ProjectionParser {
 public:
  // `filter` is null in a pipeline, which lacks the array operators.
  ProjectionParser(const Predicate* filter, QueryContext& context)
      : filter_(filter), context_(context), tree_(std::make_unique<ProjectionTree>(context)) {}

  std::unique_ptr<Projection> parse(DocView spec) {
    parseFields(spec, "");
    const bool includes = mode_ == Mode::Undecided ? includesByDefault() : mode_ == Mode::Inclusion;
    if (includes && !tree_->mentions("_id")) tree_->add("_id", Action::Keep);
    tree_->keepOtherFields(!includes);
    return withCuts(std::move(tree_), std::move(cuts_), context_);
  }

 private:
  enum class Mode : uint8_t { Undecided, Inclusion, Exclusion };

  // `_id`, $slice, $elemMatch and $meta go with either mode.
  bool includesByDefault() const {
    if (keepsId_) return true;
    if (hasSlice_) return false;
    return hasElemMatch_ || (hasMeta_ && filter_ == nullptr);
  }

  void parseFields(DocView spec, const std::string& prefix) {
    for (const Field& field : spec) {
      if (field.name.find(".$.") != std::string_view::npos) {
        fail(ErrorCode{31394}, "the positional '$' may only end a path: {}", describe(field.name));
      }
      const bool isPositional = field.name.ends_with(".$");
      const std::string_view name = field.name.substr(0, field.name.size() - (isPositional ? 2 : 0));
      if (isPositional && field.value.isObject()) {
        fail(ErrorCode{31271}, "the positional '$' cannot be used with an expression or an object");
      }
      if (isPositional && !field.value.isBoolOrNumber())
        fail(ErrorCode{31308}, "the positional '$' cannot be given a value");
      checkFieldPath(name);
      const std::string path = prefix + std::string(name);
      checkFieldPath(path);
      if (isPositional) {
        parsePositional(path, field.value.isTruthy());
      } else if (field.value.isBoolOrNumber()) {
        parseSwitch(path, field.value.isTruthy());
      } else if (field.value.isObject()) {
        parseObject(path, field.value.asDocument());
      } else {
        compute(path, field.value, ErrorCode{31310});
      }
    }
  }

  void parseSwitch(const std::string& path, bool included) {
    add(path, included ? Action::Keep : Action::Drop);
    if (path == "_id") {
      keepsId_ = included;
    } else if (included) {
      decide(Mode::Inclusion, ErrorCode{31253}, path);
    } else {
      decide(Mode::Exclusion, ErrorCode{31254}, path);
    }
  }

  void parsePositional(const std::string& path, bool included) {
    if (!included) fail(ErrorCode{31395}, "the positional '$' cannot exclude");
    if (filter_ == nullptr) fail(ErrorCode{31324}, "the positional '$' cannot be used in a pipeline");
    if (hasPositional_) fail(ErrorCode{31276}, "a projection may have only one positional '$'");
    if (hasElemMatch_) fail(ErrorCode{31256}, "the positional '$' cannot be used with $elemMatch");
    hasPositional_ = true;
    add(path, Action::Keep);
    decide(Mode::Inclusion, ErrorCode{31253}, path);
    cuts_.push_back(makePositional(path, *filter_, context_));
  }

  void parseObject(const std::string& path, DocView spec) {
    if (spec.empty()) fail(ErrorCode{51270}, "the projection of {} is an empty object", describe(path));
    const Field first = spec.first();
    if (!isOperatorName(first.name) || spec.count() > 1 || isDbRefField(first.name))
      return parseFields(spec, path + '.');
    if (filter_ != nullptr && first.name == "$elemMatch") return addElemMatch(path, spec);
    if (auto slice = filter_ != nullptr && first.name == "$slice" ? parseSlice(path, first.value) : nullptr) {
      hasSlice_ = true;
      cuts_.push_back(std::move(slice));
      // After a collision mongod goes on to read it as the expression, and reports why that fails.
      if (tree_->add(path, Action::Keep) == ProjectionTree::Collision::None) return;
    }
    if (first.name == "$meta") {
      hasMeta_ = true;
      return add(path, Action::Compute, parseExpression(spec, context_));
    }
    if (first.name != "$elemMatch" && findOperator(first.name) == nullptr) {
      fail(ErrorCode{31325}, "Unknown expression {}", first.name);
    }
    compute(path, spec, ErrorCode{31252});
  }

  void addElemMatch(const std::string& path, DocView spec) {
    if (!spec.first().value.isObject()) fail(ErrorCode{31274}, "$elemMatch takes an object: {}", describe(spec));
    if (hasPositional_) fail(ErrorCode{31255}, "$elemMatch cannot be used with the positional '$'");
    if (path.find('.') != std::string::npos) fail(ErrorCode{31275}, "$elemMatch cannot project a nested field");
    hasElemMatch_ = true;
    add(path, Action::Compute, parseElemMatch(path, spec, context_));
  }

  void compute(const std::string& path, Value spec, ErrorCode inExclusion) {
    decide(Mode::Inclusion, inExclusion, path);
    add(path, Action::Compute, parseExpression(spec, context_));
  }

  void decide(Mode mode, ErrorCode conflict, const std::string& path) {
    if (mode_ != Mode::Undecided && mode_ != mode) {
      fail(conflict, "cannot {} the field {} in a projection that {} others",
           mode == Mode::Inclusion ? "include or compute" : "exclude", describe(path),
           mode == Mode::Inclusion ? "excludes" : "includes");
    }
    mode_ = mode;
  }

  void add(const std::string& path, Action action, ExpressionPtr expression = nullptr) {
    const auto collision = tree_->add(path, action, std::move(expression));
    if (collision == ProjectionTree::Collision::None) return;
    fail(ErrorCode{collision == ProjectionTree::Collision::WithAncestor ? 31249 : 31250}, "Path collision at {}", path);
  }

  const Predicate* filter_;
  QueryContext& context_;
  std::unique_ptr<ProjectionTree> tree_;
  ArrayCuts cuts_;
  Mode mode_ = Mode::Undecided;
  bool keepsId_ = false;
  bool hasSlice_ = false;
  bool hasElemMatch_ = false;
  bool hasPositional_ = false;
  bool hasMeta_ = false;
};

}  // namespace

std::unique_ptr<Projection> Projection::parseForFind(DocView spec, const Predicate& filter, QueryContext& context) {
  return spec.empty() ? nullptr : ProjectionParser(&filter, context).parse(spec);
}

std::unique_ptr<Projection> Projection::parseForStage(DocView spec, QueryContext& context) {
  if (spec.empty()) fail(ErrorCode{51272}, "$project requires at least one field");
  return ProjectionParser(nullptr, context).parse(spec);
}

}  // namespace mayfly
