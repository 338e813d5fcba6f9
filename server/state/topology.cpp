#include "server/state/topology.hpp"

namespace mayfly {

bool Topology::hasData() const {
  const MemberState state = replica_.state();
  return state == MemberState::Primary || state == MemberState::Secondary;
}

std::shared_ptr<const SetView> Topology::view(std::string_view reachedAt) const {
  auto view = replica_.view();
  if (!replica_.options().setName.empty() || !replica_.options().advertised.empty()) return view;
  auto config = std::make_shared<SetConfig>(*view->config);
  auto renamed = std::make_shared<SetView>(*view);
  renamed->self = config->members.front().host = reachedAt;
  if (!renamed->primary.empty()) renamed->primary = reachedAt;
  renamed->config = std::move(config);
  return renamed;
}

void Topology::noteChange() {
  ++version_;
  changed_.wakeAll();
}

void Topology::awaitChange(Operation& operation, int64_t seenVersion, Instant until) {
  changed_.wait(operation, until, [&] { return version() != seenVersion; });
}

ObjectId electionIdOf(int64_t term) {
  ObjectId id{{'\x7f', '\xff', '\xff', '\xff'}};
  store(id.bytes.data() + 4, __builtin_bswap64(static_cast<uint64_t>(term)));
  return id;
}

void addOpTime(Builder& out, std::string_view name, const LogPosition& position) {
  out.addObject(name, {{"ts", position.timestamp}, {"t", position.term}});
}

}  // namespace mayfly
