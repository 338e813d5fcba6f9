// What `explain` shows of a plan: the very one that the command would run.
#pragma once

#include <string_view>

#include "query/plan/plan.hpp"

namespace mayfly {

struct CommandCall;

struct Execution {
  Instant started = Instant::now();
  // A stage such as "UPDATE", which stands above the plan's own, and its figures.
  std::string_view topStage;
  Document topFigures;
};

// Adds `queryPlanner`, and `executionStats` if the call asks for them, in which case the plan has run.
void describePlan(CommandCall& call, const QueryRequest& request, const Plan& plan, const Execution& execution);
// The same, after running the plan to its end if need be.
void explainPlan(CommandCall& call, const QueryRequest& request, Plan& plan);

}  // namespace mayfly
