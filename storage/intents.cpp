#include "storage/intents.hpp"

namespace mayfly {
namespace {

// Index names are never empty and hold no NUL, so a record's claim cannot collide with a key's.
std::string claimName(const Schema& schema, std::string_view indexName, std::string_view key) {
  std::string name(schema.uuid.view());
  return name.append(indexName).append(1, '\0').append(key);
}

std::vector<std::string> claimsOf(const Schema& schema, const RecordWrite& write) {
  std::vector<std::string> claims;
  if (write.before) {
    claims.push_back(claimName(schema, "", ""));
    appendBigEndian(claims.back(), write.record);
  }
  for (const auto& [at, keys] : write.indexChanges) {
    const IndexDefinition& index = *schema.indexes[at];
    if (!index.refusesDuplicates()) continue;
    for (const auto* side : {&keys.added, &keys.removed}) {
      for (const ByteKey& key : *side) claims.push_back(claimName(schema, index.name, key.view()));
    }
  }
  return claims;
}

}  // namespace

bool Intents::blocks(const Schema& schema, const RecordWrite& write, const Holdings* self) const {
  if (owners_.empty()) return false;
  for (const std::string& claim : claimsOf(schema, write)) {
    const auto owner = owners_.find(claim);
    if (owner != owners_.end() && owner->second != self) return true;
  }
  return false;
}

void Intents::claim(const Schema& schema, const RecordWrite& write, Holdings& holdings) {
  const std::string& ns = schema.ns.text();
  if (std::find(holdings.collections.begin(), holdings.collections.end(), ns) == holdings.collections.end()) {
    Use& use = collections_[ns];
    if (use.waitingChanges > 0)
      fail(ErrorCode::LockTimeout, "Unable to write to {}: a catalog change is waiting for it", ns);
    ++use.transactions;
    holdings.collections.push_back(ns);
  }
  for (std::string& claim : claimsOf(schema, write)) {
    if (owners_.emplace(claim, &holdings).second) holdings.claims.push_back(std::move(claim));
  }
}

void Intents::release(Holdings& holdings) {
  for (const std::string& claim : holdings.claims) owners_.erase(claim);
  for (const std::string& ns : holdings.collections) leave(ns, &Use::transactions);
  holdings = {};
  ++releases_;
  released_.wakeAll();
}

bool Intents::isWrittenByTransaction(const Namespace& ns) const {
  const auto use = collections_.find(ns.text());
  return use != collections_.end() && use->second.transactions > 0;
}

void Intents::endCatalogWait(const Namespace& ns) { leave(ns.text(), &Use::waitingChanges); }

void Intents::leave(const std::string& ns, size_t Use::* role) {
  const auto use = collections_.find(ns);
  --(use->second.*role);
  if (use->second.transactions + use->second.waitingChanges == 0) collections_.erase(use);
}

void Intents::waitForRelease(Operation& operation, uint64_t releasesSeen) {
  released_.wait(operation, Instant::never(), [&] { return releases() != releasesSeen; });
}

}  // namespace mayfly
