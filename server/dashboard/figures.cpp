#include "server/dashboard/figures.hpp"

namespace mayfly {

MemoryFigures::MemoryFigures(Node& node)
    : marks(node.memory.marks()),
      resident(node.memory.measure().resident),
      used(node.memory.used()),
      history(static_cast<int64_t>(node.engine.log().window().bytes)) {
  const auto data = node.engine.latest();
  for (const Collection* collection : data->allCollections()) {
    documents += collection->dataBytes();
    indexes += collection->indexBytes();
  }
}

SetFigures::SetFigures(Visit& visit) {
  const SetStatus status = visit.node.replica.status(visit.operation);
  term = status.term;
  if (!status.view.config) return;
  const MemberReport& furthest = std::ranges::max_element(status.members, {}, [](const MemberStatus& each) {
                                   return each.report.applied.index;
                                 })->report;
  for (size_t at = 0; at < status.members.size(); ++at) {
    const MemberReport& report = status.members[at].report;
    const std::string& host = status.view.config->members[at].host;
    const bool lags = report.state != MemberState::Down && report.applied.index < furthest.applied.index;
    // One that has nothing yet has no time to compare.
    const bool hasTime = lags && report.applied.index > 0;
    members.push_back({host, report.state, host == status.view.self,
                       lags ? static_cast<int64_t>(furthest.applied.index - report.applied.index) : 0,
                       hasTime ? furthest.appliedWallTime.millis - report.appliedWallTime.millis : 0});
  }
}

}  // namespace mayfly
