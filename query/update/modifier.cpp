#include "query/update/modifier.hpp"

#include "core/error.hpp"

namespace mayfly {
namespace {

constexpr UpdateOperator kOperators[] = {
    {"$set", parseSet},
    {"$inc", parseInc},
    {"$unset", parseUnset},
    {"$setOnInsert", parseSetOnInsert},
    {"$mul", parseMul},
    {"$min", parseMin},
    {"$max", parseMax},
    {"$bit", parseBit},
    {"$currentDate", parseCurrentDate},
    {"$rename", parseRename},
    {"$push", parsePush},
    {"$addToSet", parseAddToSet},
    {"$pop", parsePop},
    {"$pull", parsePull},
    {"$pullAll", parsePullAll},
};

}  // namespace

std::span<const UpdateOperator> updateOperators() { return kOperators; }

void Modifier::failWrongTarget(ErrorCode code, Value current, std::string_view expected) const {
  fail(code, "Cannot apply {} to '{}': it needs {}, and the field is of type {}", spec_.name, spec_.path, expected,
       typeName(current.type()));
}

}  // namespace mayfly
