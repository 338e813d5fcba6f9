#include "server/broker/pauses.hpp"

#include <arpa/inet.h>

#include "changestream/registrations.hpp"
#include "core/field_path.hpp"

namespace mayfly {

ConsumerSelector ConsumerSelector::ofPause(const Document& pause) {
  const Value id = pause["_id"];
  const DocView fields = id.isObject() ? id.asDocument() : DocView();
  return {textOf(fields["appName"]), textOf(fields["host"]), textOf(fields["namespace"])};
}

bool ConsumerSelector::selects(std::string_view theirAppName, std::string_view address, const Namespace& scope) const {
  if (!appName.empty() && appName != theirAppName) return false;
  if (!ns.empty() && !scope.text().empty()) {
    const PathStep named(ns);
    if (named.name != scope.database()) return false;
    if (named.rest && !scope.collection().empty() && named.rest != scope.collection()) return false;
  }
  return host.empty() || host == normalHost(address.substr(0, address.rfind(':')));
}

std::string normalHost(std::string_view host) {
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  const std::string given(host.substr(0, host.find('%')));
  char text[INET6_ADDRSTRLEN] = {};
  in6_addr address{};
  if (inet_pton(AF_INET, given.c_str(), &address) == 1) return inet_ntop(AF_INET, &address, text, sizeof text);
  if (inet_pton(AF_INET6, given.c_str(), &address) != 1) return "";
  if (IN6_IS_ADDR_V4MAPPED(&address)) return inet_ntop(AF_INET, &address.s6_addr[12], text, sizeof text);
  return inet_ntop(AF_INET6, &address, text, sizeof text);
}

Document findPause(const Snapshot& snapshot, std::string_view appName, std::string_view address, const Namespace& scope,
                   Consuming how) {
  const Collection* pauses = snapshot.find(kPauses);
  if (pauses == nullptr) return {};
  for (auto record = pauses->records().first(); record.valid(); record.next()) {
    const auto selector = ConsumerSelector::ofPause(record.value());
    if (selector.appName.empty() && selector.host.empty()) continue;
    if (how == Consuming::ByPolling && selector.ns.empty()) continue;
    if (selector.selects(appName, address, scope)) return record.value();
  }
  return {};
}

}  // namespace mayfly
