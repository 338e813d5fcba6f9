#include "query/projection/array_operators.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "core/field_path.hpp"
#include "query/expression/numbers.hpp"
#include "query/expression/results.hpp"

namespace mayfly {
namespace {

class Slice final : public ArrayCut {
 public:
  // A negative `skip` counts from the end.
  Slice(std::string path, int64_t skip, int64_t count) : path_(std::move(path)), skip_(skip), count_(count) {}
  void write(Builder& out, DocView projected, Row /*original*/) const override { writeFields(out, projected, path_); }

 private:
  void writeFields(Builder& out, DocView fields, std::string_view path) const {
    const PathStep step(path);
    for (const Field& field : fields) {
      if (field.name == step.name && field.value.isArray()) {
        out.addArray(field.name, [&] { writeElements(out, field.value.asArray(), step.rest); });
      } else if (field.name == step.name && field.value.isObject() && step.rest) {
        out.addObject(field.name, [&] { writeFields(out, field.value.asDocument(), *step.rest); });
      } else {
        out.add(field.name, field.value);
      }
    }
  }

  void writeElements(Builder& out, ArrayView elements, std::optional<std::string_view> rest) const {
    if (!rest) return pushSlice(out, elements, skip_, count_);
    for (const Value element : elements) {
      if (element.isObject()) {
        out.pushObject([&] { writeFields(out, element.asDocument(), *rest); });
      } else {
        out.push(element);
      }
    }
  }

  std::string path_;
  int64_t skip_;
  int64_t count_;
};

std::optional<size_t> matchedPosition(const Predicate& filter, Row row, QueryContext& context) {
  MatchState state{.query = context, .metadata = row.metadata, .wantsPosition = true};
  return filter.matches(row.document, state) ? state.position : std::nullopt;
}

// Cuts the first array on its path down to the element that the filter matched.
class Positional final : public ArrayCut {
 public:
  Positional(std::string path, const Predicate& filter, QueryContext& context)
      : path_(std::move(path)), filter_(filter), context_(context) {}
  void write(Builder& out, DocView projected, Row original) const override {
    writeFields(out, projected, path_, original);
  }

 private:
  void writeFields(Builder& out, DocView fields, std::string_view path, Row original) const {
    const PathStep step(path);
    for (const Field& field : fields) {
      if (field.name == step.name && field.value.isArray()) {
        out.addArray(field.name, [&] { out.push(matchedElement(field.value.asArray(), original)); });
      } else if (field.name == step.name && field.value.isObject() && step.rest) {
        out.addObject(field.name, [&] { writeFields(out, field.value.asDocument(), *step.rest, original); });
      } else {
        out.add(field.name, field.value);
      }
    }
  }

  Value matchedElement(ArrayView elements, Row original) const {
    const auto position = matchedPosition(filter_, original, context_);
    if (!position) fail(ErrorCode{51246}, "the filter matched no array element for '{}.$' to stand for", path_);
    const Value element = elements.at(*position);
    if (element.isMissing()) fail(ErrorCode{51247}, "'{}.$' has no element at the position that matched", path_);
    return element;
  }

  std::string path_;
  const Predicate& filter_;
  QueryContext& context_;
};

class CutProjection final : public Projection {
 public:
  CutProjection(std::unique_ptr<Projection> projection, ArrayCuts cuts, QueryContext& context)
      : projection_(std::move(projection)), cuts_(std::move(cuts)), context_(context) {}

  DocView apply(Row row) override {
    DocView document = projection_->apply(row);
    for (size_t at = 0; at < cuts_.size(); ++at) {
      context_.operation->tickBytes(document.size());
      Builder& out = buffers_[at % 2];
      out.clear();
      cuts_[at]->write(out, document, row);
      document = out.finish();
    }
    return document;
  }

 private:
  std::unique_ptr<Projection> projection_;
  ArrayCuts cuts_;
  QueryContext& context_;
  // Each cut reads what the one before it wrote.
  Builder buffers_[2];
};

class FirstMatchingElement final : public Expression {
 public:
  FirstMatchingElement(std::string_view name, PredicatePtr filter) : name_(name), filter_(std::move(filter)) {}

  Value evaluate(const Frame& frame) const override {
    const Value array = frame.row.document[name_];
    const auto position = array.isArray() ? matchedPosition(*filter_, frame.row, frame.query) : std::nullopt;
    if (!position) return {};
    return makeArray(frame, [&](Builder& out) { out.push(array.asArray().at(*position)); });
  }

 private:
  std::string_view name_;
  PredicatePtr filter_;
};

bool usesExpr(const Predicate& filter) {
  const auto& children = filter.children();
  if (!children.empty())
    return std::any_of(children.begin(), children.end(), [](const PredicatePtr& child) { return usesExpr(*child); });
  if (filter.kind() != PredicateKind::Other) return false;
  Builder written;
  filter.explain(written);
  return written.finish().has("$expr");
}

int64_t clampedToInt32(Value number) {
  using Limits = std::numeric_limits<int32_t>;
  return std::clamp<int64_t>(toWholeNumber(number), Limits::min(), Limits::max());
}

}  // namespace

std::unique_ptr<ArrayCut> parseSlice(std::string path, Value argument) {
  if (argument.isNumber()) {
    const int64_t count = clampedToInt32(argument);
    return std::make_unique<Slice>(std::move(path), std::min<int64_t>(count, 0), std::abs(count));
  }
  if (!argument.isArray() || argument.asArray().count() != 2) return nullptr;
  const Value skip = argument.asArray().at(0);
  const Value count = argument.asArray().at(1);
  if (!skip.isNumber() || !count.isNumber() || clampedToInt32(count) <= 0) return nullptr;
  return std::make_unique<Slice>(std::move(path), clampedToInt32(skip), clampedToInt32(count));
}

std::unique_ptr<ArrayCut> makePositional(std::string path, const Predicate& filter, QueryContext& context) {
  if (usesExpr(filter)) fail(ErrorCode::QueryFeatureNotAllowed, "the positional '$' cannot be used with $expr");
  return std::make_unique<Positional>(std::move(path), filter, context);
}

std::unique_ptr<Projection> withCuts(std::unique_ptr<Projection> projection, ArrayCuts cuts, QueryContext& context) {
  if (cuts.empty()) return projection;
  return std::make_unique<CutProjection>(std::move(projection), std::move(cuts), context);
}

ExpressionPtr parseElemMatch(std::string_view name, DocView spec, QueryContext& context) {
  Builder builder;
  builder.add(name, spec);
  const DocView filter = context.constants.copy(builder.finish());
  return std::make_unique<FirstMatchingElement>(filter.first().name,
                                                parseFilter(filter, context, {.allowExpr = false, .allowNear = false}));
}

}  // namespace mayfly
