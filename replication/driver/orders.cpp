// What operators and clients ask of the core.
#include "replication/driver/driver.hpp"

namespace mayfly {

using raft::Verdict;

Verdict Driver::stepToward(const SetConfig& wanted) {
  Verdict verdict = Verdict::Started;
  feed([&](raft::Node& node) {
    for (raft::Membership& step : roll_.stepsToward(node.membership(), wanted)) {
      verdict = node.changeMembers(std::move(step));
      if (verdict == Verdict::Started) break;
    }
  });
  return verdict;
}

Verdict Driver::reconfigure(const SetConfig& wanted) {
  if (!isPrimary()) return Verdict::NotLeader;
  const MemberConfig* own = wanted.find(self());
  // Only a member that is alone can change its name: others would take the new one for a stranger.
  if (own == nullptr && keeper_.isAlone()) {
    const auto renamed = std::ranges::find(wanted.members, config_->members.front().id, &MemberConfig::id);
    if (renamed != wanted.members.end() && renamed->priority > 0 && !roll_.knows(renamed->host))
      roll_.nameSelf((own = &*renamed)->host);
  }
  if (own == nullptr) fail(ErrorCode::NodeNotFound, "No host described in the new configuration maps to this node");
  if (own->priority == 0)
    fail(ErrorCode::NewReplicaSetConfigurationIncompatible, "This node is not electable under the new configuration");
  return stepToward(wanted);
}

Verdict Driver::forceFounding(const SetConfig& wanted, const std::string& self) {
  if (!node_) {
    // The saved or seeded list does not have this member, so it has taken part in nothing.
    config_.reset();
    initiate(wanted, self);
    return Verdict::Started;
  }
  Verdict verdict = Verdict::Invalid;
  feed([&](raft::Node& node) { verdict = node.forceFounding(roll_.listOf(wanted)); });
  return verdict;
}

void Driver::handOver() {
  std::vector<MemberConfig> heirs = config_->members;
  std::ranges::stable_sort(heirs, std::greater(), &MemberConfig::priority);
  feed([&](raft::Node& node) {
    for (const MemberConfig& heir : heirs) {
      if (heir.priority > 0 && node.transferLeadership(roll_.numberOf(heir.host)) == Verdict::Started) break;
    }
  });
}

bool Driver::hasRunningHeir() const {
  return std::ranges::any_of(config_->members, [&](const MemberConfig& member) {
    return member.priority > 0 && member.host != self() &&
           peers_.statusOf(member.host).report.state != MemberState::Down;
  });
}

void Driver::resign() {
  feed([&](raft::Node& node) {
    // The core hears of every write first, so that none is undone for want of being reported.
    keeper_.setGate(WriteGate::Closed);
    tellOfWrites();
    if (!node.output().proposal) node.resign();
  });
}

void Driver::freeze(int64_t millis) {
  if (node_) feed([&](raft::Node& node) { node.freeze(millis); });
}

void Driver::askToLead() {
  freeze(0);
  if (!view_.primary.empty() && !isLeader()) sendNote(view_.primary, Document::of({{"handOver", 1}}));
}

std::optional<raft::ReadId> Driver::requestRead() {
  std::optional<raft::ReadId> read;
  feed([&](raft::Node& node) { read = node.requestRead(); });
  return read;
}

bool Driver::isConfigCommitted() const {
  return node_ && node_->commitIndex() > 0 &&
         node_->log().segmentOf(node_->commitIndex()).membership->details == node_->membership().details;
}

SavedState Driver::save(bool withHistory) {
  SavedState saved{imageOf(engine_.committed(), withHistory), startingMembers_};
  if (replica_.options_.setName.empty()) {
    saved.members = {};
  } else if (node_) {
    const raft::Membership& list = *node_->log().segmentOf(node_->commitIndex()).membership;
    if (!list.members.empty()) saved.members = roll_.encode(list);
  }
  return saved;
}

}  // namespace mayfly
