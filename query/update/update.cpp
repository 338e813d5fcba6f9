#include "query/update/update.hpp"

#include "core/error.hpp"
#include "query/update/update_kinds.hpp"

namespace mayfly {

std::unique_ptr<Update> Update::parse(const Request& request, QueryContext& context) {
  const Value modification = request.modification;
  if (!modification.isContainer()) fail(ErrorCode::FailedToParse, "An update must be an object or an array");
  ArrayFilters filters = parseArrayFilters(request.arrayFilters.value_or(ArrayView()), context);
  if (modification.isArray()) {
    if (!filters.empty()) fail(ErrorCode::FailedToParse, "arrayFilters may not be specified for pipeline updates");
    return parsePipelineUpdate(modification.asArray(), request.constants.value_or(DocView()), context);
  }
  if (request.constants) fail(ErrorCode{51198}, "Constant values may only be specified for pipeline updates");
  const DocView object = modification.asDocument();
  if (object.first().name.starts_with('$')) return parseOperatorUpdate(object, std::move(filters), context);
  return parseReplacement(object, context);
}

}  // namespace mayfly
