#include "replication/set_view.hpp"

#include "core/arguments.hpp"

namespace mayfly {

std::string_view stateName(MemberState state) {
  switch (state) {
    case MemberState::Startup: return "STARTUP";
    case MemberState::Primary: return "PRIMARY";
    case MemberState::Secondary: return "SECONDARY";
    case MemberState::Recovering: return "RECOVERING";
    case MemberState::Startup2: return "STARTUP2";
    case MemberState::Down: return "(not reachable/healthy)";
    case MemberState::Removed: return "REMOVED";
  }
  return "UNKNOWN";
}

Document MemberReport::encode() const {
  return Document::of({{"report", 1},
                       {"state", static_cast<int32_t>(state)},
                       {"term", applied.term},
                       {"index", static_cast<int64_t>(applied.index)},
                       {"ts", applied.timestamp},
                       {"wall", appliedWallTime.millis},
                       {"configVersion", configVersion},
                       {"uptime", uptimeSeconds},
                       {"memoryPressure", isUnderPressure},
                       {"release", release},
                       {"oldestFormat", formats.oldest},
                       {"newestFormat", formats.newest}});
}

MemberReport MemberReport::decode(DocView encoded) {
  MemberReport report;
  int64_t state = 0;
  int64_t index = 0;
  std::string_view release;
  readArguments("report", encoded,
                {required("state", state).atLeast(0).atMost(std::numeric_limits<int32_t>::max()),
                 {"term", report.applied.term},
                 {"index", index},
                 {"ts", report.applied.timestamp},
                 {"wall", report.appliedWallTime.millis},
                 {"configVersion", report.configVersion},
                 {"uptime", report.uptimeSeconds},
                 {"memoryPressure", report.isUnderPressure},
                 {"release", release},
                 {"oldestFormat", report.formats.oldest},
                 {"newestFormat", report.formats.newest}},
                anyField);
  report.state = static_cast<MemberState>(state);
  report.applied.index = static_cast<LogIndex>(index);
  report.release = release;
  return report;
}

}  // namespace mayfly
