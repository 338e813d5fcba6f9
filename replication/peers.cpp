#include "replication/peers.hpp"

#include <algorithm>

namespace mayfly {
namespace {

constexpr int64_t kSilentAfterMillis = 1500;

}  // namespace

void Peers::noteReport(const std::string& peer, MemberReport report) {
  Peer& known = peers_[peer];
  known.status.report = std::move(report);
  known.status.heardAt = wallClockNow();
  known.silentFrom = Instant::now().plusMillis(kSilentAfterMillis);
}

bool Peers::noteDial(const std::string& peer, const std::string& failure) {
  return std::exchange(peers_[peer].status.failure, failure) != failure;
}

MemberStatus Peers::statusOf(const std::string& peer) const {
  const auto known = peers_.find(peer);
  if (known == peers_.end()) return {};
  MemberStatus status = known->second.status;
  if (Instant::now() >= known->second.silentFrom) status.report.state = MemberState::Down;
  return status;
}

int64_t Peers::commonFormat(const SetConfig& config, std::string_view self) const {
  const Formats own;
  int64_t common = own.newest;
  for (const MemberConfig& member : config.members) {
    if (member.host == self) continue;
    const MemberStatus status = statusOf(member.host);
    common = std::min(common, status.report.state == MemberState::Down ? own.oldest : status.report.formats.newest);
  }
  return std::max(common, own.oldest);
}

bool Peers::isAnyUnderPressure(const SetConfig& config) const {
  return std::ranges::any_of(config.members, [&](const MemberConfig& member) {
    const MemberReport report = statusOf(member.host).report;
    return report.state != MemberState::Down && report.isUnderPressure;
  });
}

}  // namespace mayfly
