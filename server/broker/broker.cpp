#include "server/broker/broker.hpp"

#include "changestream/registrations.hpp"
#include "core/builder.hpp"
#include "server/broker/own_records.hpp"
#include "server/broker/topics.hpp"
#include "storage/engine.hpp"

namespace mayfly {
namespace {

constexpr int64_t kEndedListedMillis = int64_t{10} * 60 * 1000;
// Writes can wait for other members, and the housekeeper has more to do.
constexpr int64_t kLongestWritingMillis = 250;

}  // namespace

void Broker::sweep(Operation& operation, bool isPrimary) {
  consumers_.forgetEndedBefore({wallClockNow().millis - kEndedListedMillis});
  if (!isPrimary) {
    // Counts that this member wrote may have been rolled back.
    countedThrough_ = 0;
    return;
  }
  const LogIndex committed = engine_.committed()->position.index;
  const auto data = engine_.latest();
  try {
    if (data->find(kRegistrations) != nullptr) {
      storeExpiries(*data, committed, operation);
      forgetAbandonedCollections(*data, operation);
    }
    countedThrough_ = committed;
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
    // Out of time, or no longer primary. What has been stored is not counted again.
  }
  operation.setDeadline(Instant::never());
}

void Broker::storeExpiries(const Snapshot& data, LogIndex last, Operation& operation) {
  const ExpiriesByTopic found = findUncountedExpiries(engine_.log(), countedThrough_ + 1, last, data, operation);
  operation.setDeadline(Instant::now().plusMillis(kLongestWritingMillis));
  for (const auto& [topic, expiries] : found) {
    Builder update;
    update.addObject("$inc", {{"count", expiries.count}});
    update.addObject("$set", {{"through", expiries.through}});
    updateOwnRecord(engine_, operation, kExpiries, expiriesId(topic.first, topic.second).view(), update.finish(),
                    IfAbsent::Insert);
  }
}

void Broker::forgetAbandonedCollections(const Snapshot& data, Operation& operation) {
  for (auto record = data.find(kRegistrations)->records().first(); record.valid(); record.next()) {
    const Value ns = record.value()["_id"];
    const Value none = ArrayView();
    if (!record.value()["subscribers"].isIdenticalTo(none) || findNamed(data, ns) != nullptr) continue;
    if (deleteOwnRecords(engine_, operation, kRegistrations,
                         Document::of({{"_id", ns}, {"subscribers", none}}).view()) > 0)
      deleteOwnRecords(engine_, operation, kExpiries, Document::of({{"_id.namespace", ns}}).view());
  }
}

}  // namespace mayfly
