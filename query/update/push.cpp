// $push and $addToSet.
#include <algorithm>
#include <vector>

#include "core/builder.hpp"
#include "core/compare.hpp"
#include "core/error.hpp"
#include "core/field_path.hpp"
#include "core/text.hpp"
#include "query/match/parser.hpp"
#include "query/update/modifier.hpp"
#include "query/update/update_path.hpp"

namespace mayfly {
namespace {

ArrayView arrayOfOne(Value element, Arena& arena) {
  Builder array;
  array.push(element);
  return ArrayView(arena.copy(array.finish()));
}

// The `$sort` of a $push. Unlike a query's sort, it compares an array as a whole.
class ElementOrder {
 public:
  explicit ElementOrder(Value spec) : spec_(spec) {
    if (!spec.isObject()) {
      checkDirection(spec);
      return;
    }
    if (spec.asDocument().empty()) fail(ErrorCode::BadValue, "The $sort pattern of $push has no fields");
    for (const auto& [path, direction] : spec.asDocument()) {
      checkDirection(direction);
      if (hasEmptyPart(path)) fail(ErrorCode::BadValue, "The $sort field '{}' has an empty part", path);
    }
  }

  size_t patternBytes() const { return spec_.bytes().size(); }
  bool isBefore(Value a, Value b, const Collator* collator) const {
    if (!spec_.isObject()) return compareValues(a, b, collator) * spec_.toInt64() < 0;
    for (const auto& [path, direction] : spec_.asDocument()) {
      const int order = compareValues(keyOf(a, path), keyOf(b, path), collator);
      if (order != 0) return order * direction.toInt64() < 0;
    }
    return false;
  }

 private:
  static void checkDirection(Value direction) {
    if (direction.toExactInt64() != 1 && direction.toExactInt64() != -1) {
      fail(ErrorCode::BadValue, "The $sort of $push takes 1, -1 or an object of those, not {}", describe(direction));
    }
  }
  static Value keyOf(Value element, std::string_view path) {
    const Value key = element.isObject() ? valueAtPath(element.asDocument(), path) : Value();
    return nullIfMissing(key);
  }

  Value spec_;
};

struct PushClauses {
  ArrayView each;
  std::optional<int64_t> position;
  std::optional<ElementOrder> sort;
  std::optional<int64_t> slice;
};

// How many elements a count that may be negative stands for, in an array of `length`.
size_t clampedCount(int64_t count, size_t length) {
  return std::min(count < 0 ? 0 - static_cast<size_t>(count) : static_cast<size_t>(count), length);
}

class Push final : public Modifier {
 public:
  Push(const ModifierSpec& spec, const PushClauses& clauses) : Modifier(spec), clauses_(clauses) {}

  Edit apply(const TargetField& target, const UpdateRun& run) const override {
    if (target.current.isMissing()) return rebuild({}, 0, run);
    if (!target.current.isArray()) failWrongTarget(ErrorCode::BadValue, target.current, "an array");
    const ArrayView old = target.current.asArray();
    const size_t length = old.count();
    const size_t at = insertionPoint(length);
    const size_t newLength = length + clauses_.each.count();
    const bool trims = clauses_.slice && clampedCount(*clauses_.slice, newLength) < newLength;
    if ((clauses_.sort && newLength > 0) || trims) return rebuild(old, at, run);
    if (clauses_.each.empty()) return Edit::keep();
    // mongod logs a whole new value if the array was empty, or if $position names its end exactly.
    const bool appends = length > 0 && (!clauses_.position || *clauses_.position > static_cast<int64_t>(length));
    return appends ? Edit::append(clauses_.each) : rebuild(old, at, run);
  }

 private:
  size_t insertionPoint(size_t length) const {
    if (!clauses_.position) return length;
    const size_t count = clampedCount(*clauses_.position, length);
    return *clauses_.position < 0 ? length - count : count;
  }

  Edit rebuild(ArrayView old, size_t at, const UpdateRun& run) const {
    run.query.operation->tickBytes(old.asDocument().size() + clauses_.each.asDocument().size());
    std::vector<Value> elements;
    for (const Value element : old) elements.push_back(element);
    const auto oldLength = std::ssize(elements);
    for (const Value element : clauses_.each) elements.push_back(element);
    std::rotate(elements.begin() + static_cast<ptrdiff_t>(at), elements.begin() + oldLength, elements.end());
    if (const auto& sort = clauses_.sort) {
      std::stable_sort(elements.begin(), elements.end(), [&](Value a, Value b) {
        run.query.operation->tickBytes(sort->patternBytes() + a.bytes().size() + b.bytes().size());
        return sort->isBefore(a, b, run.query.collator.get());
      });
    }
    std::span<const Value> kept = elements;
    if (clauses_.slice) {
      const size_t count = clampedCount(*clauses_.slice, kept.size());
      kept = *clauses_.slice < 0 ? kept.last(count) : kept.first(count);
    }
    Builder array;
    for (const Value element : kept) array.push(element);
    return Edit::set(run.arena.copy(Value(array.finishArray())));
  }

  PushClauses clauses_;
};

class AddToSet final : public Modifier {
 public:
  AddToSet(const ModifierSpec& spec, ArrayView each, QueryContext& context)
      : Modifier(spec), each_(distinctValues(each, context)) {}

  Edit apply(const TargetField& target, const UpdateRun& run) const override {
    const bool creates = target.current.isMissing();
    if (!creates && !target.current.isArray()) failWrongTarget(ErrorCode::BadValue, target.current, "an array");
    std::vector<bool> present(each_.size());
    for (const Value element : creates ? ArrayView() : target.current.asArray()) {
      run.query.operation->tickBytes(element.bytes().size());
      if (const auto index = each_.find(element)) present[*index] = true;
    }
    Builder added;
    for (size_t index = 0; index < each_.size(); ++index) {
      if (!present[index]) added.push(each_.values()[index]);
    }
    if (!creates && added.finish().empty()) return Edit::keep();
    const Value elements = run.arena.copy(Value(added.finishArray()));
    return creates ? Edit::set(elements) : Edit::append(elements);
  }

 private:
  ValueSet each_;
};

int64_t wholeNumber(const Field& clause) {
  const auto number = clause.value.toExactInt64();
  if (!number) fail(ErrorCode::BadValue, "{} needs an integer, not {}", clause.name, describe(clause.value));
  return *number;
}

PushClauses parseClauses(DocView operand) {
  PushClauses clauses;
  for (const Field& clause : operand) {
    if (clause.name == "$each") {
      if (!clause.value.isArray()) fail(ErrorCode::BadValue, "The argument to $each in $push must be an array");
      clauses.each = clause.value.asArray();
    } else if (clause.name == "$position") {
      clauses.position = wholeNumber(clause);
    } else if (clause.name == "$slice") {
      clauses.slice = wholeNumber(clause);
    } else if (clause.name == "$sort") {
      clauses.sort.emplace(clause.value);
    } else {
      fail(ErrorCode::BadValue, "Unrecognized clause in $push: {}", clause.name);
    }
  }
  const size_t distinctClauses = 1 + (clauses.position ? 1 : 0) + (clauses.slice ? 1 : 0) + (clauses.sort ? 1 : 0);
  if (operand.count() != distinctClauses) fail(ErrorCode::BadValue, "A clause of $push is given twice");
  return clauses;
}

}  // namespace

ModifierPtr parsePush(const ModifierSpec& spec, QueryContext& context) {
  if (spec.operand.isObject() && spec.operand.asDocument().has("$each")) {
    return std::make_unique<Push>(spec, parseClauses(spec.operand.asDocument()));
  }
  return std::make_unique<Push>(spec, PushClauses{arrayOfOne(spec.operand, context.constants)});
}

ModifierPtr parseAddToSet(const ModifierSpec& spec, QueryContext& context) {
  if (!spec.operand.isObject() || spec.operand.asDocument().first().name != "$each") {
    return std::make_unique<AddToSet>(spec, arrayOfOne(spec.operand, context.constants), context);
  }
  const Value each = spec.operand.asDocument().first().value;
  if (!each.isArray()) fail(ErrorCode::TypeMismatch, "The argument to $each in $addToSet must be an array");
  if (spec.operand.asDocument().count() > 1) fail(ErrorCode::BadValue, "$addToSet takes nothing after $each");
  return std::make_unique<AddToSet>(spec, each.asArray(), context);
}

}  // namespace mayfly
