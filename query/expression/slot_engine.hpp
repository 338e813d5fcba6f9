// mongod has a second, slot-based engine, which runs the $group stages at the head of a pipeline. It reports the same
// failures of operators under other codes. Mayfly has one engine, and translates the codes where mongod would have used
// the other. Pure functions.
#pragma once

#include <string_view>

#include "core/error_codes.hpp"

namespace mayfly {

// One operator that it lacks keeps a stage out of the slot engine.
bool slotEngineHasOperator(std::string_view name);
ErrorCode slotEngineCode(std::string_view operatorName, ErrorCode code);

}  // namespace mayfly
