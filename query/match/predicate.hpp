// A parsed filter. The tree is immutable, and open to inspection so that the planner can derive index bounds.
#pragma once

#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "query/context.hpp"
#include "query/row.hpp"

namespace mayfly {

class Builder;

// Negations are Not over the positive form: $ne is Not(Equal), $nin is Not(In), {$exists: false} is Not(Exists).
// $all is an And. No And is directly inside an And, no Or inside an Or, and neither has a single child.
// An $in of one value is an Equal or a Regex, and an $or of equalities on one path is an In.
enum class PredicateKind : uint8_t {
  And,  // with no children, matches everything
  Or,
  Nor,
  Not,
  AlwaysFalse,
  Equal,
  Less,
  LessOrEqual,
  Greater,
  GreaterOrEqual,
  In,     // operand: the array as written, regular expressions included
  Regex,  // operand: a Type::Regex value, with $options merged in
  Exists,
  Type,
  Modulo,
  Geo,              // $geoWithin and $geoIntersects
  Near,             // at most one, and only at the root or directly below its And
  Text,             // at most one, and never below a negation
  ElemMatchObject,  // one child, whose paths are relative to the element
  ElemMatchValue,   // children with empty paths, which must all hold for one element
  Other,
};

struct MatchState {
  QueryContext& query;
  const Metadata* metadata = nullptr;
  // Set to have matches() record `position`, which the positional `$` of updates and projections stands for.
  bool wantsPosition = false;
  std::optional<size_t> position;
};

// Which of the operators that mongod allows only in some places may appear.
struct FilterRules {
  bool allowExpr = true;
  bool allowSchema = true;
  // $text, $where and $near, which validators and updates may not have.
  bool allowSearch = true;
  bool allowNear = true;
};

class Predicate;
using PredicatePtr = std::unique_ptr<const Predicate>;

PredicatePtr parseFilter(DocView filter, QueryContext& context, FilterRules rules = {});

class Predicate {
 public:
  Predicate(const Predicate&) = delete;
  Predicate& operator=(const Predicate&) = delete;
  virtual ~Predicate() = default;

  virtual bool matches(DocView document, MatchState& state) const = 0;
  // Tests one value as if the path had led to it, without looking into an array.
  virtual bool matchesValue(Value value, MatchState& state) const {
    return value.isObject() && matches(value.asDocument(), state);
  }
  // Adds the filter in the normal form that `explain` shows as `parsedQuery`.
  virtual void explain(Builder& out) const = 0;

  PredicateKind kind() const { return kind_; }
  // Empty for the logical kinds.
  std::string_view path() const { return path_; }
  Value operand() const { return operand_; }
  const std::vector<PredicatePtr>& children() const { return children_; }
  bool matchesEverything() const { return kind_ == PredicateKind::And && children_.empty(); }
  // Of a root: the filter as it was written.
  DocView source() const { return source_; }

 protected:
  explicit Predicate(PredicateKind kind, std::string_view path = {}, Value operand = {},
                     std::vector<PredicatePtr> children = {})
      : kind_(kind), path_(path), operand_(operand), children_(std::move(children)) {}

 private:
  // These two finish a tree before anyone else sees it.
  friend class Junction;
  friend PredicatePtr parseFilter(DocView filter, QueryContext& context, FilterRules rules);

  PredicateKind kind_;
  std::string_view path_;
  Value operand_;
  mutable std::vector<PredicatePtr> children_;
  mutable DocView source_;
};

}  // namespace mayfly
