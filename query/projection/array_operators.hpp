// The projection operators that only `find` has: $slice, $elemMatch and the positional `$`.
// What they make belongs to one query.
#pragma once

#include "core/builder.hpp"
#include "query/expression/expression.hpp"
#include "query/projection/projection.hpp"

namespace mayfly {

// $slice and `$` cut down arrays that a projection has kept.
class ArrayCut {
 public:
  ArrayCut() = default;
  ArrayCut(const ArrayCut&) = delete;
  ArrayCut& operator=(const ArrayCut&) = delete;
  virtual ~ArrayCut() = default;

  // Adds the fields of `projected`, which was made from `original`, with the cut made.
  virtual void write(Builder& out, DocView projected, Row original) const = 0;
};

using ArrayCuts = std::vector<std::unique_ptr<ArrayCut>>;

// Null if `argument` is not a count or [skip, count], and so may belong to the expression of the same name.
std::unique_ptr<ArrayCut> parseSlice(std::string path, Value argument);
std::unique_ptr<ArrayCut> makePositional(std::string path, const Predicate& filter, QueryContext& context);
std::unique_ptr<Projection> withCuts(std::unique_ptr<Projection> projection, ArrayCuts cuts, QueryContext& context);

// `spec` is the whole {$elemMatch: ...}.
ExpressionPtr parseElemMatch(std::string_view name, DocView spec, QueryContext& context);

}  // namespace mayfly
