#include "query/sort/sort_pattern.hpp"

#include "core/builder.hpp"
#include "core/compare.hpp"
#include "core/error.hpp"
#include "core/field_path.hpp"
#include "core/key_encoding.hpp"
#include "core/text.hpp"
#include "query/expression/names.hpp"
#include "query/expression/numbers.hpp"

namespace mayfly {
namespace {

using Part = SortPattern::Part;
using Source = SortPattern::Source;

constexpr size_t kMaxSortKeys = 32;

Source parseMetaSource(DocView spec) {
  const Field first = spec.first();
  if (first.name != "$meta") fail(ErrorCode{17312}, "$meta is the only expression that a sort takes");
  if (spec.count() > 1) fail(ErrorCode::FailedToParse, "$meta must be alone in its object: {}", describe(spec));
  const std::string_view name = first.value.isString() ? first.value.asString() : "";
  if (name == "textScore") return Source::TextScore;
  if (name == "randVal") return Source::RandomValue;
  if (name == "geoNearDistance") return Source::Distance;
  if (name == "searchScore" || name == "vectorSearchScore") {
    fail(ErrorCode::QueryFeatureNotAllowed, "a sort by {} needs Atlas Search", name);
  }
  fail(ErrorCode{31138}, "cannot sort by {}", describe(spec));
}

Part parsePart(const Field& field) {
  if (field.value.isObject()) return {field.name, true, parseMetaSource(field.value.asDocument())};
  if (!field.value.isNumber()) {
    fail(ErrorCode{15974}, "the sort order of '{}' must be a number, not {}", field.name, describe(field.value));
  }
  const int64_t direction = toWholeNumber(field.value);
  if (direction != 1 && direction != -1) {
    fail(ErrorCode{15975}, "the sort order of '{}' must be 1 (ascending) or -1 (descending)", field.name);
  }
  checkFieldPath(field.name);
  return {field.name, direction < 0};
}

// How far one part's path has been followed.
struct Position {
  Value value;
  std::optional<std::string_view> rest;
  // Whether `value` is an array whose elements are the candidates.
  bool fansOut = false;
};

void refuseAmbiguity(ArrayView array, std::string_view position) {
  for (const Value element : array) {
    if (element.isObject() && element.asDocument().has(position))
      fail(ErrorCode{16746}, "'{}' is both a position in an array and a field of one of its elements", position);
  }
}

// Follows objects and array positions, up to the end of the path or an array that fans out.
Position descend(DocView document, std::string_view path, bool followsPositions) {
  Position at{document, path};
  while (at.rest) {
    const PathStep step(*at.rest);
    if (!at.value.isContainer()) return {};
    const bool inArray = at.value.isArray();
    const Value child =
        inArray && !(followsPositions && arrayPosition(step.name)) ? Value() : at.value.asDocument()[step.name];
    if (inArray && child.isMissing()) return {at.value, at.rest, true};
    if (inArray) refuseAmbiguity(at.value.asArray(), step.name);
    // An array at a position counts as a whole, unless it is empty.
    at = {child, step.rest, child.isArray() && !step.rest && !inArray};
    if (inArray && !step.rest && child.isArray() && child.asArray().empty()) at.value = Value::undefined();
  }
  return at;
}

Position enter(Value element, std::optional<std::string_view> rest, bool followsPositions) {
  if (!rest) return {element};
  return element.isObject() ? descend(element.asDocument(), *rest, followsPositions) : Position();
}

[[noreturn]] void failWithoutTextScore() { fail(ErrorCode{40218}, "a sort by textScore needs a $text filter"); }

Position start(const Part& part, Row row) {
  if (part.source == Source::Path) return descend(row.document, part.path, part.followsPositions);
  static const Metadata kNone{};
  const Metadata& metadata = row.metadata != nullptr ? *row.metadata : kNone;
  if (part.source == Source::RandomValue) return {metadata.randomValue.value_or(0)};
  if (part.source == Source::Distance) return {metadata.geoNearDistance.value_or(0)};
  if (!metadata.textScore) failWithoutTextScore();
  return {*metadata.textScore};
}

void appendPart(std::string& out, const Part& part, Value value, const QueryContext& context) {
  appendKey(out, nullIfMissing(value), context.collator.get(), part.descending);
}

void appendEvaluated(std::string& out, const Part& part, const Expression& expression, Row row, QueryContext& context) {
  Arena scratch;
  const Value value = expression.evaluate({context, scratch, row});
  Value first = value.isArray() ? Value() : value;
  for (const Value element : arrayOrEmpty(value)) {
    context.operation->tick();
    const int order = first.isMissing() ? 0 : compareValues(element, first, context.collator.get());
    if (first.isMissing() || (part.descending ? order > 0 : order < 0)) first = element;
  }
  appendPart(out, part, value.isArray() && first.isMissing() ? Value::undefined() : first, context);
}

// A document with arrays sorts by the lowest of the keys that an index on the pattern would hold for it.
// Parts that pass through the same array take their values from the same element.
class LowestKey {
 public:
  LowestKey(const std::vector<Part>& parts, QueryContext& context) : parts_(parts), context_(context) {}

  void consider(const std::vector<Position>& positions) {
    context_.operation->tick();
    const Value array = sharedArray(positions);
    if (array.isMissing()) return offer(positions);
    std::vector<Position> inner = positions;
    const auto considerElement = [&](Value element) {
      for (size_t at = 0; at < positions.size(); ++at) {
        if (positions[at].fansOut) inner[at] = enter(element, positions[at].rest, parts_[at].followsPositions);
      }
      consider(inner);
    };
    if (array.asArray().empty()) considerElement(Value::undefined());
    for (const Value element : array.asArray()) considerElement(element);
  }
  const std::string& key() const { return lowest_; }
  const std::vector<Position>& positions() const { return chosen_; }

 private:
  static Value sharedArray(const std::vector<Position>& positions) {
    Value array;
    for (const Position& position : positions) {
      if (!position.fansOut) continue;
      if (!array.isMissing() && array.bytes().data() != position.value.bytes().data()) {
        fail(ErrorCode::BadValue, "cannot sort with keys that are parallel arrays");
      }
      array = position.value;
    }
    return array;
  }

  void offer(const std::vector<Position>& positions) {
    candidate_.clear();
    for (size_t at = 0; at < parts_.size(); ++at) appendPart(candidate_, parts_[at], positions[at].value, context_);
    if (!lowest_.empty() && candidate_ >= lowest_) return;
    lowest_.swap(candidate_);
    chosen_ = positions;
  }

  const std::vector<Part>& parts_;
  QueryContext& context_;
  std::string candidate_;
  std::string lowest_;
  std::vector<Position> chosen_;
};

LowestKey lowestKey(const std::vector<Part>& parts, Row row, QueryContext& context) {
  std::vector<Position> positions;
  positions.reserve(parts.size());
  for (const Part& part : parts) positions.push_back(start(part, row));
  LowestKey lowest(parts, context);
  lowest.consider(positions);
  return lowest;
}

}  // namespace

SortPattern::SortPattern(DocView spec) : spec_(spec) {
  for (const Field& field : spec) {
    if (parts_.size() == kMaxSortKeys) fail(ErrorCode{13103}, "a sort has at most {} keys", kMaxSortKeys);
    const Part part = parsePart(field);
    for (const Part& earlier : parts_) {
      if (part.source == Source::Path && earlier.source == Source::Path && earlier.path == part.path) {
        fail(ErrorCode{7472500}, "the sort key '{}' is given twice", part.path);
      }
    }
    parts_.push_back(part);
  }
}

SortPattern SortPattern::byExpressions(DocView spec, QueryContext& context) {
  SortPattern pattern(spec);
  for (Part& part : pattern.parts_) {
    if (part.source == Source::Path)
      part.expression = parseExpression(context.constants.copyText(fmt::format("${}", part.path)), context);
  }
  return pattern;
}

SortPattern SortPattern::withoutPositions(DocView spec) {
  SortPattern pattern(spec);
  for (Part& part : pattern.parts_) part.followsPositions = false;
  return pattern;
}

void SortPattern::checkMetadata(const QueryContext& context) const {
  for (const Part& part : parts_) {
    if (part.source == Source::TextScore && !context.hasTextScore) failWithoutTextScore();
    if (part.source == Source::Distance && !context.hasGeoNearMetadata)
      fail(ErrorCode{40218}, "a sort by geoNearDistance needs a $geoNear");
  }
}

void SortPattern::appendSortKey(std::string& out, Row row, QueryContext& context) const {
  const size_t before = out.size();
  for (const Part& part : parts_) {
    if (part.expression) {
      appendEvaluated(out, part, *part.expression, row, context);
      continue;
    }
    const Position position = start(part, row);
    if (position.fansOut) {
      out.replace(before, std::string::npos, lowestKey(parts_, row, context).key());
      return;
    }
    appendPart(out, part, position.value, context);
  }
}

Value SortPattern::sortKeyValues(Row row, QueryContext& context, Arena& arena) const {
  Builder values;
  for (const LowestKey lowest = lowestKey(parts_, row, context); const Position& position : lowest.positions())
    values.push(position.value);
  return arena.copy(Value(values.finishArray()));
}

}  // namespace mayfly
