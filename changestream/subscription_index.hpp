// SubscriptionIndex: the subscriptions of one scope, by the conditions of their interests, so that a change costs by
// the streams that it may match. Used under the dispatcher's mutex.
//
// Each clause is filed under the keys of one of its conditions. Its other conditions are checked when it is found.
#pragma once

#include <functional>
#include <map>
#include <unordered_map>
#include <unordered_set>

#include "changestream/interest.hpp"
#include "core/document.hpp"

namespace mayfly {

class Operation;
class Subscription;
struct Change;

// The keys that a record change's event has at each path, worked out when first asked for.
class EventKeys {
 public:
  EventKeys(const Change& change, Operation& operation) : change_(change), operation_(operation) {}

  // `path` must outlive this object.
  const std::vector<ValueKey>& at(std::string_view path);
  bool satisfies(const KeyCondition& condition);

 private:
  DocView partOfEvent(bool isDescription);

  const Change& change_;
  Operation& operation_;
  Document header_;
  Document description_;
  std::map<std::string_view, std::vector<ValueKey>> keys_;
};

class SubscriptionIndex {
 public:
  using Visit = std::function<void(Subscription&)>;

  // `interest` stays as it is until the subscription is removed.
  void add(Subscription& subscription, const Interest& interest);
  void remove(Subscription& subscription);
  bool empty() const { return filedUnder_.empty(); }

  void forEach(const Visit& visit) const;
  void forEachWantingLockEvents(const Visit& visit) const;
  // May visit one several times.
  void forEachInterested(EventKeys& event, const Visit& visit) const;

 private:
  using Bucket = std::unordered_map<const Interest::Clause*, Subscription*>;
  using Buckets = std::unordered_map<ValueKey, Bucket>;
  struct Filing {
    const Interest::Clause* clause;
    const KeyCondition* condition;
  };

  size_t crowding(const KeyCondition& condition) const;

  std::unordered_map<Subscription*, std::vector<Filing>> filedUnder_;
  std::unordered_set<Subscription*> unconditional_;
  std::unordered_set<Subscription*> wantingLockEvents_;
  std::unordered_map<std::string, Buckets> byPath_;
};

}  // namespace mayfly
