// Morphium's commands.
#include "server/commands/messaging.hpp"

#include <set>

#include "changestream/registrations.hpp"
#include "server/broker/own_records.hpp"
#include "server/broker/topics.hpp"
#include "server/commands/call.hpp"

namespace mayfly {
namespace {

// Clients that crash never unregister, so the oldest are forgotten.
constexpr size_t kMostSubscribers = 1000;
constexpr size_t kMostSenderIdBytes = 1024;
constexpr size_t kMostRegistrations = 10'000;
// Topics are left out once the reply has grown to this.
constexpr size_t kMostStatisticsBytes = size_t{8} * 1024 * 1024;

int32_t countSubscribers(const Document& registration) {
  const Value subscribers = registration["subscribers"];
  return subscribers.isArray() ? static_cast<int32_t>(subscribers.asArray().count()) : 0;
}

Document updateRegistration(CommandCall& call, const Namespace& ns, DocView update, IfAbsent ifAbsent) {
  return updateOwnRecord(call.node.engine, call.operation, kRegistrations, ns.text(), update, ifAbsent);
}

void checkRoomToRegister(const Snapshot& data, const Namespace& ns) {
  const Collection* all = data.find(kRegistrations);
  if (all != nullptr && all->records().size() >= kMostRegistrations && !all->findById(ns.text()))
    fail(ErrorCode::BadValue, "at most {} messaging collections can be registered", kMostRegistrations);
}

void registerMessagingCollection(CommandCall& call) {
  const Namespace ns = call.ns();
  std::optional<std::string_view> lockCollection;
  std::optional<std::string_view> senderId;
  call.read({{"lockCollection", lockCollection}, {"senderId", senderId}});
  if (senderId && senderId->size() > kMostSenderIdBytes)
    fail(ErrorCode::BadValue, "senderId has at most {} bytes", kMostSenderIdBytes);
  const Namespace locks = lockCollection ? Namespace::checked(call.database, *lockCollection) : Namespace();
  if (locks == ns) fail(ErrorCode::BadValue, "a collection cannot be its own lock collection");
  checkRoomToRegister(*call.node.engine.latest(), ns);

  Builder update;
  update.addObject("$setOnInsert",
                   {{"registeredAt", wallClockNow()}, {"subscribers", senderId ? Value() : ArrayView()}});
  if (lockCollection) update.addObject("$set", {{"lockCollection", locks.text()}});
  if (senderId) update.addObject("$addToSet", {{"subscribers", *senderId}});
  Document registration = updateRegistration(call, ns, update.finish(), IfAbsent::Insert);
  if (static_cast<size_t>(countSubscribers(registration)) > kMostSubscribers) {
    update.clear();
    update.addObject("$pop", {{"subscribers", -1}});
    registration = updateRegistration(call, ns, update.finish(), IfAbsent::Skip);
  }
  call.reply.add({{"registered", true},
                  {"collection", ns.text()},
                  {"lockCollection", registration["lockCollection"]},
                  {"subscriberCount", countSubscribers(registration)}});
  call.reply.addArray("optimizations", [&] {
    if (registration["lockCollection"].isString()) call.reply.push(kLockReleased);
  });
}

void unregisterMessagingSubscriber(CommandCall& call) {
  const Namespace ns = call.ns();
  std::string_view senderId;
  call.read({required("senderId", senderId)});
  Builder update;
  update.addObject("$pull", {{"subscribers", senderId}});
  const Document registration = updateRegistration(call, ns, update.finish(), IfAbsent::Skip);
  if (!registration) fail(ErrorCode::NamespaceNotFound, "{} is not a registered messaging collection", ns.text());
  call.reply.add(
      {{"unregistered", true}, {"collection", ns.text()}, {"remainingSubscribers", countSubscribers(registration)}});
}

void addCollectionFigures(CommandCall& call, const Document& registration, const Snapshot& data,
                          const ExpiriesByTopic& uncounted) {
  Builder& out = call.reply;
  const Collection* locks = findNamed(data, registration["lockCollection"]);
  const Value since = registration["registeredAt"];
  out.add({{"namespace", registration["_id"]},
           {"subscribers", countSubscribers(registration)},
           {"registeredAt", since.is(Type::Date) ? Value(since.asDate().millis) : Value()},
           {"lockCollection", registration["lockCollection"]},
           {"locksHeld", static_cast<int64_t>(locks != nullptr ? locks->records().size() : 0)}});
  const Date now = wallClockNow();
  bool isCutShort = false;
  out.addArray("topics", [&] {
    for (const auto& [topic, figures] : surveyTopics(registration, data, uncounted, call.operation)) {
      isCutShort = out.size() + topic.size() > kMostStatisticsBytes;
      if (isCutShort) return;
      const Date oldest = std::clamp(figures.oldest.value_or(now), Date(), now);
      out.pushObject({{"topic", topic},
                      {"unprocessed", figures.unprocessed},
                      {"oldestAgeMillis", now.millis - oldest.millis},
                      {"locksHeld", figures.locksHeld},
                      {"expiredUnprocessed", figures.expiredUnprocessed}});
    }
  });
  if (isCutShort) out.add("truncated", true);
}

void getMessagingStats(CommandCall& call) {
  call.read({});
  // In this order, the snapshot has counted at least that far.
  const LogIndex counted = call.node.broker.countedThrough();
  const auto data = call.node.engine.latest();
  std::vector<Document> registrations;
  std::set<std::string_view> lockCollections;
  ExpiriesByTopic uncounted;
  if (const Collection* all = data->find(kRegistrations)) {
    for (auto record = all->records().first(); record.valid(); record.next()) {
      if (!call.may(kCluster, "serverStatus") && !call.may(Target::named(textOf(record.value()["_id"])), "find"))
        continue;
      registrations.push_back(record.value());
      if (const Value locks = record.value()["lockCollection"]; locks.isString())
        lockCollections.insert(locks.asString());
    }
    uncounted = findUncountedExpiries(call.node.engine.log(), counted + 1, data->position.index, *data, call.operation);
  }
  call.reply.add({{"registeredCollections", static_cast<int32_t>(registrations.size())},
                  {"lockCollections", static_cast<int32_t>(lockCollections.size())}});
  call.reply.addArray("collections", [&] {
    for (const Document& registration : registrations)
      call.reply.pushObject([&] { addCollectionFigures(call, registration, *data, uncounted); });
  });
}

// Watchers of the one are told of the other's deletes.
bool mayRegister(const AccessRequest& request) {
  const Value locks = request.body["lockCollection"];
  return request.may(request.collection(), "insert") &&
         (locks.isNullish() || request.may(request.collection(locks), "find insert"));
}

constexpr Command kCommands[] = {
    {"getMessagingStats", getMessagingStats, kAnyUser},
    {"registerMessagingCollection", registerMessagingCollection, mayRegister, kWrites},
    {"unregisterMessagingSubscriber", unregisterMessagingSubscriber, onCollection("insert"), kWrites},
};

}  // namespace

// Morphium 6.1 knows only the second name. The third keeps its reads on the primary.
void addMessagingFlags(Builder& reply) {
  reply.add({{"poppyDB", true}, {"morphiumServer", true}, {"inMemoryBackend", true}});
}

Commands messagingCommands() { return kCommands; }

}  // namespace mayfly
