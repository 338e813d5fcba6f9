// What `explain` shows of a plan: the very one that the command would run.
#pragma once

#include <string_view>

#include "query/plan/plan.hpp"

namespace mayfly {

struct CommandCall;

// Adds `queryPlanner`, and `executionStats` if the call asks for them, for which it runs the plan to its end.
// `topStage`, such as "UPDATE", stands above the plan's own stages.
void addPlanExplanation(CommandCall& call, const QueryRequest& request, Plan& plan, std::string_view topStage = {});

}  // namespace mayfly
