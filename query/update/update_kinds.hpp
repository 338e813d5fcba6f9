// The three kinds of update, between which Update::parse chooses.
#pragma once

#include "query/update/element_filter.hpp"
#include "query/update/update.hpp"

namespace mayfly {

// operator_update.cpp
std::unique_ptr<Update> parseOperatorUpdate(DocView operators, ArrayFilters filters, QueryContext& context);

// replacing_updates.cpp
std::unique_ptr<Update> parseReplacement(DocView replacement, QueryContext& context);
std::unique_ptr<Update> parsePipelineUpdate(ArrayView stages, DocView constants, QueryContext& context);

}  // namespace mayfly
