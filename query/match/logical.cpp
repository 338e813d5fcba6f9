#include "query/match/logical.hpp"

#include <algorithm>
#include <utility>

#include "core/builder.hpp"
#include "core/error.hpp"
#include "query/match/operators.hpp"
#include "query/match/path_walk.hpp"

namespace mayfly {
namespace {

using enum PredicateKind;

// About this many simple tests cost one unit of an operation's work.
constexpr size_t kChildrenPerTick = 4;

// From this many equalities on one path, a single pass with a hash table beats a pass for each.
constexpr ptrdiff_t kLongEqualityRun = 32;

// Only a match on the positive, conjunctive spine of a filter gives the positional `$` its meaning.
MatchState withoutPosition(const MatchState& state) { return {state.query, state.metadata}; }

class ListPredicate : public Predicate {
 public:
  ListPredicate(PredicateKind kind, std::vector<PredicatePtr> children)
      : Predicate(kind, {}, {}, std::move(children)) {}

  void explain(Builder& out) const override {
    if (children().empty()) return;
    const std::string_view disjunction = kind() == Or ? "$or" : "$nor";
    out.addArray(kind() == And ? "$and" : disjunction, [&] {
      for (const auto& child : children()) out.pushObject([&] { child->explain(out); });
    });
  }

 protected:
  void tick(const MatchState& state) const {
    state.query.operation->tick(static_cast<int64_t>(children().size() / kChildrenPerTick));
  }
};

// Equalities on one path that must all hold, as those of a long $all.
struct EqualityRun {
  bool matches(DocView document, Operation& operation) const {
    std::vector<bool> found(values.size());
    size_t remaining = values.size();
    const auto completes = [&](Value value) {
      const auto index = values.find(nullIfMissing(value));
      if (!index || found[*index]) return false;
      found[*index] = true;
      return --remaining == 0;
    };
    return PathWalk(LeafArray::ElementsThenWhole, operation, completes).anyIn(document, path);
  }

  std::string_view path;
  // Its place among the children of an And.
  size_t begin;
  size_t end;
  ValueSet values;
};

// Sorting has put the equalities on one path side by side.
std::vector<EqualityRun> longEqualityRuns(const std::vector<PredicatePtr>& children, const QueryContext& context) {
  std::vector<EqualityRun> runs;
  for (auto first = children.begin(); children.end() - first >= kLongEqualityRun;) {
    const std::string_view path = (*first)->path();
    const auto last = std::find_if(first, children.end(),
                                   [&](const auto& child) { return child->kind() != Equal || child->path() != path; });
    if (last - first >= kLongEqualityRun) {
      ValueSet values(context.collator.get());
      for (auto child = first; child != last; ++child) {
        context.operation->tick();
        values.insert((*child)->operand());
      }
      runs.push_back({path, static_cast<size_t>(first - children.begin()), static_cast<size_t>(last - children.begin()),
                      std::move(values)});
    }
    first = std::max(last, first + 1);
  }
  return runs;
}

class AllOf final : public ListPredicate {
 public:
  explicit AllOf(std::vector<PredicatePtr> children, std::vector<EqualityRun> runs = {})
      : ListPredicate(And, std::move(children)), runs_(std::move(runs)) {}

  bool matches(DocView document, MatchState& state) const override {
    tick(state);
    // A run tells no position.
    auto run = state.wantsPosition ? runs_.end() : runs_.begin();
    for (size_t next = 0; next < children().size();) {
      const bool atRun = run != runs_.end() && run->begin == next;
      if (atRun ? !run->matches(document, *state.query.operation) : !children()[next]->matches(document, state)) {
        state.position.reset();
        return false;
      }
      next = atRun ? (run++)->end : next + 1;
    }
    return true;
  }
  bool matchesValue(Value value, MatchState& state) const override {
    tick(state);
    return std::all_of(children().begin(), children().end(),
                       [&](const auto& child) { return child->matchesValue(value, state); });
  }

 private:
  std::vector<EqualityRun> runs_;
};

// An Or or a Nor.
class AnyOf final : public ListPredicate {
 public:
  using ListPredicate::ListPredicate;

  bool matches(DocView document, MatchState& state) const override {
    tick(state);
    MatchState inner = withoutPosition(state);
    for (const auto& child : children()) {
      if (child->matches(document, inner)) return kind() == Or;
    }
    return kind() == Nor;
  }
};

class Negation final : public Predicate {
 public:
  explicit Negation(std::vector<PredicatePtr> child) : Predicate(Not, {}, {}, std::move(child)) {}

  bool matches(DocView document, MatchState& state) const override {
    MatchState inner = withoutPosition(state);
    return !positive().matches(document, inner);
  }
  bool matchesValue(Value value, MatchState& state) const override {
    MatchState inner = withoutPosition(state);
    return !positive().matchesValue(value, inner);
  }
  void explain(Builder& out) const override {
    Builder inner;
    positive().explain(inner);
    const DocView explained = inner.finish();
    if (!positive().path().empty()) {
      out.addObject(positive().path(), {{"$not", explained.first().value}});
    } else if (positive().kind() == And || positive().kind() == Not) {
      out.addArray("$nor", [&] { out.push(explained); });
    } else {
      out.add("$not", explained);
    }
  }

 private:
  const Predicate& positive() const { return *children().front(); }
};

class Nothing final : public Predicate {
 public:
  Nothing() : Predicate(AlwaysFalse) {}

  bool matches(DocView /*document*/, MatchState& /*state*/) const override { return false; }
  void explain(Builder& out) const override { out.add("$alwaysFalse", 1); }
};

// mongod's order of evaluation. It shows in `explain`, and the last match in it sets the positional `$`.
size_t evaluationRank(const Predicate& predicate) {
  constexpr PredicateKind kOrder[] = {And,         Or,   ElemMatchObject, ElemMatchValue, Nor,   Not,    Equal,
                                      LessOrEqual, Less, Greater,         GreaterOrEqual, Regex, Modulo, Exists,
                                      In};
  const auto rank = std::find(std::begin(kOrder), std::end(kOrder), predicate.kind()) - std::begin(kOrder);
  const bool needsWholeDocument = predicate.kind() == Other && predicate.path().empty();
  return static_cast<size_t>(rank) + (needsWholeDocument ? 1 : 0);
}

// Inside an $in, a regular expression would match strings and an object could pass for operators.
bool fitsInsideIn(const Predicate& predicate) {
  return predicate.kind() == Equal && !predicate.operand().is(Type::Regex) && !holdsOperators(predicate.operand());
}

template <typename Take>
void parseBranches(const Clause& clause, Take take) {
  if (!clause.operand.isArray() || clause.operand.asArray().empty()) {
    fail(ErrorCode::BadValue, "{} needs an array that is not empty", clause.name);
  }
  for (const Value branch : clause.operand.asArray()) {
    if (!branch.isObject()) fail(ErrorCode::BadValue, "the entries of {} must be objects", clause.name);
    take(parseConditions(branch.asDocument(), clause.scope));
  }
}

PredicatePtr parseJunction(PredicateKind kind, const Clause& clause) {
  Junction junction(kind, clause.scope);
  parseBranches(clause, [&](PredicatePtr branch) { junction.add(std::move(branch)); });
  return junction.finish();
}

void requireOne(const Clause& clause) {
  if (clause.operand.toExactInt64() != 1) fail(ErrorCode::FailedToParse, "{} takes only the number 1", clause.name);
}

}  // namespace

PredicatePtr matchEverything() { return std::make_unique<AllOf>(std::vector<PredicatePtr>()); }

PredicatePtr matchNothing() { return std::make_unique<Nothing>(); }

PredicatePtr negate(PredicatePtr positive) {
  if (positive->kind() == AlwaysFalse) return matchEverything();
  if (positive->matchesEverything()) return matchNothing();
  std::vector<PredicatePtr> child;
  child.push_back(std::move(positive));
  return std::make_unique<Negation>(std::move(child));
}

void Junction::add(PredicatePtr child) {
  scope_.context.operation->tick();
  if (child->kind() == kind_) {
    for (auto& grandchild : child->children_) add(std::move(grandchild));
  } else if (kind_ == And ? child->kind() == AlwaysFalse : child->matchesEverything()) {
    decisive_ = std::move(child);
  } else if (child->kind() == AlwaysFalse) {
    return;
  } else if (!only_ && children_.empty()) {
    only_ = std::move(child);
  } else {
    if (only_) children_.push_back(std::exchange(only_, nullptr));
    children_.push_back(std::move(child));
  }
}

PredicatePtr Junction::finish() {
  if (decisive_) return std::move(decisive_);
  if (only_) return std::move(only_);
  if (children_.empty()) return kind_ == And ? matchEverything() : matchNothing();
  sortChildren();
  if (kind_ == And) {
    auto runs = longEqualityRuns(children_, scope_.context);
    return std::make_unique<AllOf>(std::move(children_), std::move(runs));
  }
  mergeEqualities();
  if (children_.size() == 1) return std::move(children_.front());
  return std::make_unique<AnyOf>(Or, std::move(children_));
}

std::vector<PredicatePtr> Junction::conjuncts(PredicatePtr predicate) {
  if (predicate->kind() == And) return std::move(predicate->children_);
  std::vector<PredicatePtr> alone;
  alone.push_back(std::move(predicate));
  return alone;
}

void Junction::sortChildren() {
  const auto runsEarlier = [&](const PredicatePtr& a, const PredicatePtr& b) {
    scope_.context.operation->tick();
    return std::pair(evaluationRank(*a), a->path()) < std::pair(evaluationRank(*b), b->path());
  };
  if (!std::is_sorted(children_.begin(), children_.end(), runsEarlier)) {
    std::stable_sort(children_.begin(), children_.end(), runsEarlier);
  }
}

// Sorting has put the equalities on one path side by side.
void Junction::mergeEqualities() {
  std::vector<PredicatePtr> merged;
  for (auto run = children_.begin(); run != children_.end();) {
    const std::string_view path = (*run)->path();
    const auto end = std::find_if_not(run, children_.end(),
                                      [&](const auto& child) { return fitsInsideIn(*child) && child->path() == path; });
    if (end - run < 2) {
      merged.push_back(std::move(*run++));
      continue;
    }
    Builder values;
    for (; run != end; ++run) values.push((*run)->operand());
    merged.push_back(parseIn({scope_, path, "$in", scope_.context.constants.copy(Value(values.finishArray())), {}}));
  }
  children_ = std::move(merged);
}

PredicatePtr parseAnd(const Clause& clause) { return parseJunction(And, clause); }

PredicatePtr parseOr(const Clause& clause) { return parseJunction(Or, clause); }

PredicatePtr parseNor(const Clause& clause) {
  std::vector<PredicatePtr> branches;
  parseBranches(clause, [&](PredicatePtr branch) { branches.push_back(std::move(branch)); });
  return std::make_unique<AnyOf>(Nor, std::move(branches));
}

PredicatePtr parseNot(const Clause& clause) {
  if (clause.operand.is(Type::Regex)) return negate(parseLiteral(clause));
  if (!clause.operand.isObject() || clause.operand.asDocument().empty()) {
    fail(ErrorCode::BadValue, "$not needs a regular expression or an object of operators");
  }
  return negate(parseOperators(clause.path, clause.operand.asDocument(), clause.scope));
}

PredicatePtr parseAlwaysTrue(const Clause& clause) {
  requireOne(clause);
  return matchEverything();
}

PredicatePtr parseAlwaysFalse(const Clause& clause) {
  requireOne(clause);
  return matchNothing();
}

}  // namespace mayfly
