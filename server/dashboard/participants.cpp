// /api/participants and /api/status: who is on a bus, and what each says of itself when asked over Morphium's status
// topic.
#include "core/arguments.hpp"
#include "core/text.hpp"
#include "server/dashboard/routes.hpp"

namespace mayfly {
namespace {

constexpr std::string_view kSuffix = "_participants";
constexpr std::string_view kStatusTopic = "morphium.status_info";
constexpr size_t kMostParticipants = 1000;
// They announce themselves every 30 s, and one that has crashed is never removed.
constexpr int64_t kSilenceMillis = 95'000;
constexpr int64_t kAnswerMillis = 2000;
constexpr int64_t kPollMillis = 20;
constexpr int64_t kLifeMillis = 10'000;

struct Participant {
  std::string queue;
  Document record;
  bool isSilent;
};

std::vector<Participant> participantsOf(const Visit& visit, std::string_view database) {
  std::vector<Participant> all;
  const auto data = visit.node.engine.latest();
  for (const Collection* collection : data->collectionsOf(database)) {
    const std::string_view name = collection->schema().ns.collection();
    if (!name.ends_with(kSuffix) || name.starts_with("system.")) continue;
    for (auto at = collection->records().last(); at.valid() && all.size() < kMostParticipants; at.previous()) {
      const int64_t seen = at.value()["last_seen"].toExactInt64().value_or(0);
      all.push_back({std::string(name.substr(0, name.size() - kSuffix.size())), at.value(),
                     seen < wallClockNow().millis - kSilenceMillis});
    }
  }
  return all;
}

// Where it listens for a broadcast on that topic.
std::string statusCollectionOf(const Participant& participant) {
  if (!participant.record["implementation"].isIdenticalTo("MultiCollectionMessaging")) return participant.queue;
  const std::string_view queue = participant.queue;
  std::string name = fmt::format("{}_{}", queue.starts_with("mmsg_") ? queue.substr(5) : queue, kStatusTopic);
  std::erase_if(name, [](unsigned char c) { return std::isspace(c) != 0 || c == '-' || c == '/'; });
  std::ranges::replace(name, '.', '_');
  return name;
}

void sendStatusRequest(Visit& visit, std::string_view database, std::string_view collection, const ObjectId& id) {
  const Date now = wallClockNow();
  Builder insert;
  insert.add("insert", collection);
  insert.addArray("documents", [&] {
    insert.pushObject({{"_id", id},
                       {"class_name", "de.caluga.morphium.messaging.Msg"},
                       {"topic", kStatusTopic},
                       {"name", kStatusTopic},
                       {"msg", "ALL"},
                       {"value", "ALL"},
                       {"sender", "mayflyDashboard"},
                       {"sender_host", visit.request.endpoints.local},
                       {"processed_by", ArrayView()},
                       {"recipients", Value::null()},
                       {"in_answer_to", Value::null()},
                       {"exclusive", false},
                       {"priority", 1000},
                       {"timestamp", now.millis},
                       {"timing_out", true},
                       {"ttl", kLifeMillis},
                       {"delete_at", Date{now.millis + kLifeMillis}}});
  });
  visit.run(database, insert.finish());
}

// By their senders. From the log, which has them whatever inbox they are put into.
std::map<std::string, Document> awaitAnswers(Visit& visit, std::string_view database, const ObjectId& id, LogIndex next,
                                             size_t expected) {
  std::map<std::string, Document> answers;
  const Engine& engine = visit.node.engine;
  const Instant until = Instant::now().plusMillis(kAnswerMillis);
  while (answers.size() < expected && Instant::now() < until) {
    visit.operation.sleepUntil(Instant::now().plusMillis(kPollMillis));
    const LogIndex last = engine.committed()->position.index;
    for (const auto& entry : next <= last ? engine.log().read(next, last).value_or(LogEntries()) : LogEntries()) {
      for (const Change& change : entry->changes) {
        if (change.ns().database() == database && change.after["in_answer_to"].isIdenticalTo(id) &&
            answers.size() < kMostParticipants)
          answers.emplace(textOf(change.after["sender"]), change.after);
      }
    }
    next = std::max(next, last + 1);
  }
  return answers;
}

Value numberOrNull(Value value) { return value.isNumber() ? Value(value.toInt64()) : Value::null(); }

// The answer also has the client's settings, which are not passed on.
void addStatus(Builder& out, std::string_view sender, DocView status) {
  const DocView driver = objectOrEmpty(status["morphium.driver.stats"]);
  out.add({{"id", sender},
           {"heapUsed", numberOrNull(status["jvm.heap.used"])},
           {"heapMax", numberOrNull(status["jvm.heap.max"])},
           {"threads", numberOrNull(status["jvm.threads.active"])},
           {"inProgress", numberOrNull(status["messaging.in_progress"])},
           {"connectionsInUse", numberOrNull(driver["CONNECTIONS_IN_USE"])},
           {"connectionsInPool", numberOrNull(driver["CONNECTIONS_IN_POOL"])},
           {"errors", numberOrNull(driver["ERRORS"])}});
}

}  // namespace

HttpResponse getParticipants(Visit& visit) {
  std::map<std::string, std::set<std::string>> layouts;
  Builder out;
  out.addArray("participants", [&] {
    for (const auto& [queue, record, isSilent] : participantsOf(visit, visit.bus())) {
      if (!isSilent) layouts[queue].emplace(textOf(record["implementation"]));
      out.pushObject({{"id", textOf(record["_id"])},
                      {"queue", queue},
                      {"layout", textOf(record["implementation"])},
                      {"host", textOf(record["hostname"])},
                      {"startedAt", numberOrNull(record["started_at"])},
                      {"lastSeen", numberOrNull(record["last_seen"])},
                      {"isSilent", isSilent}});
    }
  });
  out.addArray("mixedQueues", [&] {
    for (const auto& [queue, names] : layouts) {
      if (names.size() > 1) out.push(queue);
    }
  });
  return jsonResponse(out.finish());
}

HttpResponse askForStatus(Visit& visit) {
  constexpr size_t kMostCollections = 16;
  const std::string_view database = visit.bus();
  std::set<std::string> collections;
  size_t expected = 0;
  for (const Participant& participant : participantsOf(visit, database)) {
    if (participant.isSilent || collections.size() == kMostCollections) continue;
    collections.insert(statusCollectionOf(participant));
    ++expected;
  }
  const ObjectId id = ObjectId::generate();
  const LogIndex next = visit.node.engine.committed()->position.index + 1;
  for (const std::string& collection : collections) sendStatusRequest(visit, database, collection, id);
  Builder out;
  out.addArray("answers", [&] {
    for (const auto& answer : awaitAnswers(visit, database, id, next, expected))
      out.pushObject([&] { addStatus(out, answer.first, objectOrEmpty(answer.second["map_value"])); });
  });
  return jsonResponse(out.finish());
}

}  // namespace mayfly
