#include "query/plan/node.hpp"

namespace mayfly {

void PlanNode::suspend() {
  if (input_) input_->suspend();
  for (const Ptr& input : inputs_) input->suspend();
}

void PlanNode::explain(Builder& out, bool withCounts) const {
  out.add("stage", stage_);
  if (withCounts) out.add("nReturned", Value::narrowest(returned_));
  describe(out, withCounts);
  if (input_) out.addObject("inputStage", [&] { input_->explain(out, withCounts); });
  if (inputs_.empty()) return;
  out.addArray("inputStages", [&] {
    for (const Ptr& input : inputs_) out.pushObject([&] { input->explain(out, withCounts); });
  });
}

bool PlanNode::examine(const Hit& hit, const Predicate* filter) const {
  ++plan_.docsExamined;
  plan_.query.operation->tickBytes(hit.document->size());
  MatchState state{plan_.query, hit.metadata};
  return filter == nullptr || filter->matches(hit.document->view(), state);
}

void PlanNode::describeFilter(Builder& out, const Predicate* filter) {
  if (filter != nullptr) out.addObject("filter", [&] { filter->explain(out); });
}

}  // namespace mayfly
