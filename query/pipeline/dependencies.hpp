// What expressions, filters and stages read of their rows, judged from specifications that have already been parsed.
// In doubt they read everything. Pure functions.
#pragma once

#include <functional>
#include <span>

#include "query/pipeline/stage.hpp"

namespace mayfly {

using PathVisitor = std::function<void(std::string_view path)>;

// Each visits the paths that are read, and returns false if more of the row may be read than those.
bool visitExpressionPaths(Value expression, const PathVisitor& visit);
bool visitConditionPaths(const Field& condition, const PathVisitor& visit);

// Whether a field of this name stands anywhere inside `spec`.
bool mentionsOperator(Value spec, std::string_view name);

// Whether a $project keeps the fields that it does not name.
bool isExclusion(DocView projection);

// A stage to put before `stages` that drops the top-level fields which none of them reads or passes on. Null if there
// are no such fields, or if no stage would copy them.
//
// As on mongod, this shows in one way: a field that is overwritten unread moves to the end.
std::unique_ptr<Stage> makeNarrowing(std::span<const std::unique_ptr<Stage>> stages, QueryContext& context);

}  // namespace mayfly
