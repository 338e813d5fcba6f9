#include "changestream/subscription_index.hpp"

#include <algorithm>

#include "changestream/event.hpp"
#include "query/match/path_walk.hpp"

namespace mayfly {

const std::vector<ValueKey>& EventKeys::at(std::string_view path) {
  const auto [found, isNew] = keys_.try_emplace(path);
  std::vector<ValueKey>& keys = found->second;
  if (!isNew) return keys;
  const auto collect = [&](Value value) {
    if (!value.isContainer()) keys.push_back(keyOf(value));
    return false;
  };
  PathWalk walk(LeafArray::Elements, operation_, collect);
  const PathStep root(path);
  if (root.name == "fullDocument") {
    walk.anyFrom(change_.detail ? Value() : change_.after.value(), root.rest);
    if (change_.detail) keys.push_back(kUnknownKey);
  } else {
    walk.anyIn(partOfEvent(root.name == "updateDescription"), path);
  }
  std::ranges::sort(keys);
  keys.erase(std::unique(keys.begin(), keys.end()), keys.end());
  return keys;
}

DocView EventKeys::partOfEvent(bool isDescription) {
  Document& part = isDescription ? description_ : header_;
  if (!part) {
    Builder out;
    isDescription ? addUpdateDescription(change_, false, out) : addRecordIdentity(change_, out);
    out.add("operationType", operationType(change_));
    part = Document(out.finish());
  }
  return part.view();
}

bool EventKeys::satisfies(const KeyCondition& condition) {
  const std::vector<ValueKey>* fewer = &at(condition.path);
  const std::vector<ValueKey>* more = &condition.keys;
  if (fewer->size() > more->size()) std::swap(fewer, more);
  return std::ranges::any_of(*fewer, [&](ValueKey key) { return std::ranges::binary_search(*more, key); });
}

// How many clauses an event that satisfies the condition would bring up. Most events have one of a few operation
// types and lack most fields, so those conditions count as crowded even while they are not.
size_t SubscriptionIndex::crowding(const KeyCondition& condition) const {
  constexpr size_t kCommonValue = size_t{1} << 32;
  size_t clauses = condition.path == "operationType" ? 2 * kCommonValue : 0;
  if (std::ranges::binary_search(condition.keys, keyOf(Value::null()))) clauses += kCommonValue;
  const auto buckets = byPath_.find(condition.path);
  if (buckets == byPath_.end()) return clauses;
  for (const ValueKey key : condition.keys) {
    const auto bucket = buckets->second.find(key);
    if (key != kUnknownKey && bucket != buckets->second.end()) clauses += bucket->second.size();
  }
  return clauses;
}

void SubscriptionIndex::add(Subscription& subscription, const Interest& interest) {
  std::vector<Filing>& filings = filedUnder_[&subscription];
  if (interest.wantsLockEvents) wantingLockEvents_.insert(&subscription);
  for (const Interest::Clause& clause : interest.clauses) {
    if (clause.empty()) {
      unconditional_.insert(&subscription);
      continue;
    }
    const KeyCondition& rarest =
        *std::ranges::min_element(clause, {}, [&](const auto& each) { return crowding(each); });
    filings.push_back({&clause, &rarest});
    for (const ValueKey key : rarest.keys) byPath_[rarest.path][key].emplace(&clause, &subscription);
  }
}

void SubscriptionIndex::remove(Subscription& subscription) {
  const auto filings = filedUnder_.extract(&subscription);
  for (const auto& [clause, condition] : filings.mapped()) {
    Buckets& buckets = byPath_[condition->path];
    for (const ValueKey key : condition->keys) {
      Bucket& bucket = buckets[key];
      bucket.erase(clause);
      if (bucket.empty()) buckets.erase(key);
    }
    if (buckets.empty()) byPath_.erase(condition->path);
  }
  unconditional_.erase(&subscription);
  wantingLockEvents_.erase(&subscription);
}

void SubscriptionIndex::forEach(const Visit& visit) const {
  for (const auto& [subscription, filings] : filedUnder_) visit(*subscription);
}

void SubscriptionIndex::forEachWantingLockEvents(const Visit& visit) const {
  for (Subscription* subscription : wantingLockEvents_) visit(*subscription);
}

void SubscriptionIndex::forEachInterested(EventKeys& event, const Visit& visit) const {
  for (Subscription* subscription : unconditional_) visit(*subscription);
  const auto holds = [&](const KeyCondition& condition) { return event.satisfies(condition); };
  for (const auto& [path, buckets] : byPath_) {
    for (const ValueKey key : event.at(path)) {
      const auto bucket = buckets.find(key);
      if (bucket == buckets.end()) continue;
      for (const auto& [clause, subscription] : bucket->second) {
        if (std::ranges::all_of(*clause, holds)) visit(*subscription);
      }
    }
  }
}

}  // namespace mayfly
