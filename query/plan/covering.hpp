// Covered queries: those that read nothing but the fields of an index, so that its keys can stand in for the records.
//
// This is the one place where an index shows in an answer, exactly as on mongod: the fields come in the index's order,
// and a missing one reads as null.
#pragma once

#include "query/plan/index_access.hpp"
#include "query/plan/query_request.hpp"

namespace mayfly {

// The paths that a projection keeps, if it does nothing but keep paths.
std::optional<std::vector<std::string_view>> pathsKeptBy(DocView projection);

// Whether the keys hold all that the request's filter, sort and reader need.
bool coversQuery(const IndexAccess& access, const QueryRequest& request);

}  // namespace mayfly
