// Why a document failed a collection's validator, in the words and shape of mongod's `errInfo.details`.
// Runs on the thread of its context.
#pragma once

#include "core/document.hpp"
#include "query/match/predicate.hpp"

namespace mayfly {

// `validator` is a root from parseFilter, and `context` has the collator that it was parsed with.
Document explainValidationFailure(const Predicate& validator, DocView document, QueryContext& context);

}  // namespace mayfly
