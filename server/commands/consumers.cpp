// The commands that show and steer consumers.
#include "server/commands/consumers.hpp"

#include <algorithm>
#include <map>
#include <ranges>

#include "changestream/registrations.hpp"
#include "core/text.hpp"
#include "server/broker/own_records.hpp"
#include "server/broker/pauses.hpp"
#include "server/commands/call.hpp"
#include "server/commands/other_members.hpp"

namespace mayfly {
namespace {

// Every poll looks through the pauses.
constexpr size_t kMostPauses = 1000;
constexpr size_t kMostTextBytes = 1024;
// Consumers are left out once the reply has grown to this.
constexpr size_t kMostListingBytes = size_t{12} * 1024 * 1024;
constexpr LogIndex kEntriesPerRead = 256;

// The fields by which all three commands select.
class Selection {
 public:
  Selection(const CommandCall& call, Argument further) {
    call.read({{"appName", appName_}, {"host", givenHost_}, {"namespace", ns_}, further});
    for (const auto& text : {appName_, givenHost_, ns_}) {
      if (text && (text->empty() || text->size() > kMostTextBytes))
        fail(ErrorCode::BadValue, "appName, host and namespace have from 1 to {} bytes", kMostTextBytes);
    }
    if (givenHost_) host_ = normalHost(*givenHost_);
    if (givenHost_ && host_.empty())
      fail(ErrorCode::BadValue, "host must be a client's IP address, without a port, not {}", describe(*givenHost_));
    if (ns_) ns_->find('.') == std::string_view::npos ? checkDatabaseName(*ns_) : void(Namespace::parse(*ns_));
  }

  ConsumerSelector selector() const { return {appName_.value_or(""), host_, ns_.value_or("")}; }

  void requireConsumer() const {
    if (!appName_ && !givenHost_) fail(ErrorCode::BadValue, "a consumer is named by appName, by host, or by both");
  }

  void addTo(Builder& out, const std::string& prefix = "") const {
    if (appName_) out.add(prefix + "appName", *appName_);
    if (givenHost_) out.add(prefix + "host", host_);
    if (ns_) out.add(prefix + "namespace", *ns_);
  }

 private:
  std::optional<std::string_view> appName_, givenHost_, ns_;
  std::string host_;
};

void addPauseFields(Builder& out, const Document& pause) {
  if (const Value id = pause["_id"]; id.isObject()) out.addAll(id.asDocument());
  out.add({{"by", pause["by"]}, {"at", pause["at"]}, {"reason", pause["reason"]}});
}

// Whoever may read a namespace may see who else does. An empty one stands for them all.
bool mayObserve(const CommandCall& call, std::string_view ns) {
  return call.may(kCluster, "inprog") || call.may(Target::named(ns), "changeStream find");
}

bool maySteer(const AccessRequest& request) {
  return request.may(kCluster, "pauseConsumer") ||
         request.may(Target::named(textOf(request.body["namespace"])), "pauseConsumer");
}

// So that, as a rule, a change holds on every member by the time it is acknowledged.
void letOtherMembersCatchUp(CommandCall& call) {
  const Timestamp written = call.node.engine.latest()->position.timestamp;
  askOtherMembers(call, Document::of({{"_awaitCommitted", written}, {"$db", "admin"}}));
}

void awaitCommitted(CommandCall& call) {
  constexpr int64_t kPatienceMillis = 1000;
  Timestamp time;
  readArgument({"_awaitCommitted", "_awaitCommitted"}, call.body.first().value, time);
  const Instant until = Instant::now().plusMillis(kPatienceMillis);
  Subscription commits(call.node.dispatcher);
  while (call.node.engine.committed()->position.timestamp < time && Instant::now() < until &&
         commits.await(call.operation, until))
    commits.take();
}

void pauseConsumer(CommandCall& call) {
  std::optional<std::string_view> reason;
  const Selection selection(call, {"reason", reason});
  selection.requireConsumer();
  if (reason && reason->size() > kMostTextBytes)
    fail(ErrorCode::BadValue, "reason has at most {} bytes", kMostTextBytes);
  Builder id;
  selection.addTo(id);
  Document pause;
  {
    const auto data = call.node.engine.latest();
    pause = findDocument(*data, kPauses, id.finish());
    if (const Collection* all = data->find(kPauses); !pause && all != nullptr && all->records().size() >= kMostPauses)
      fail(ErrorCode::BadValue, "at most {} pauses can be in force", kMostPauses);
  }
  call.reply.add("alreadyPaused", static_cast<bool>(pause));
  Builder update;
  update.addObject("$setOnInsert", [&] {
    update.addObject("by", {{"appName", call.client.appName()},
                            {"address", call.client.endpoints().remote},
                            {"user", call.client.user() ? Value(call.client.user()->name.text()) : Value()}});
    update.add({{"at", wallClockNow()}, {"reason", reason ? Value(*reason) : Value()}});
  });
  pause = updateOwnRecord(call.node.engine, call.operation, kPauses, id.finish(), update.finish(), IfAbsent::Insert);
  call.reply.addObject("pause", [&] { addPauseFields(call.reply, pause); });
  letOtherMembersCatchUp(call);
}

void resumeConsumer(CommandCall& call) {
  const Selection selection(call, Argument::ignored<std::string_view>("reason"));
  selection.requireConsumer();
  Builder filter;
  selection.addTo(filter, "_id.");
  call.reply.add("lifted",
                 Value::narrowest(deleteOwnRecords(call.node.engine, call.operation, kPauses, filter.finish())));
  letOtherMembersCatchUp(call);
}

// One member's consumers, measured against its commit point and its history.
class Listing {
 public:
  Listing(CommandCall& call, const ConsumerSelector& selector)
      : call_(call), reports_(call.node.broker.consumers().reports()), committed_(call.node.engine.committed()) {
    std::erase_if(reports_, [&](const ConsumerReport& each) {
      call.operation.tick();
      return !selector.selects(each.appName, each.address, each.scope) || !mayObserve(call, each.scope.text());
    });
    for (const ConsumerReport& report : reports_) {
      if (report.cause.empty() && report.oldestUnread != 0) unread_[report.oldestUnread];
    }
    measureUnread();
  }

  const Snapshot& committed() const { return *committed_; }

  // False if some had to be left out.
  bool pushAll(Builder& out, std::string_view member) const {
    for (const ConsumerReport& report : reports_) {
      if (out.size() > kMostListingBytes) return false;
      call_.operation.tick();
      out.pushObject([&] { addConsumer(out, report, member); });
    }
    return true;
  }

 private:
  struct Unread {
    // Nothing if history has passed it.
    std::optional<Date> writtenAt;
    // Of that entry and all later ones.
    size_t bytes = 0;
  };

  // One pass back from the newest entry serves all consumers.
  void measureUnread() {
    const CommitLog& log = call_.node.engine.log();
    const CommitLog::Window window = log.window();
    historyBytes_ = window.maxBytes;
    const auto earliest = unread_.lower_bound(window.oldest.index);
    if (earliest == unread_.end()) return;
    size_t bytes = 0;
    for (LogIndex end = window.newest.index + 1; end > earliest->first;) {
      const LogIndex first = end - std::min(end - earliest->first, kEntriesPerRead);
      const LogEntries entries = log.read(first, end - 1).value_or(LogEntries());
      for (const auto& entry : std::views::reverse(entries)) {
        bytes += entry->bytes;
        if (const auto wanted = unread_.find(entry->position.index); wanted != unread_.end())
          wanted->second = {entry->wallTime, bytes};
      }
      call_.operation.tick(static_cast<int64_t>(entries.size()));
      end = first;
    }
  }

  void addConsumer(Builder& out, const ConsumerReport& report, std::string_view member) const {
    const Namespace& scope = report.scope;
    out.add({{"member", member},
             {"appName", report.appName},
             {"address", report.address},
             {"namespace", scope.collection().empty() ? scope.database() : std::string_view(scope.text())},
             {"filter", report.filter["filter"]},
             {"openedAt", report.openedAt},
             {"events", report.events}});
    if (report.position) {
      out.add("lastBatchAt", report.lastBatchAt);
      out.addObject("position", [&] {
        out.add("clusterTime", report.position->position.timestamp);
        out.addObject("resumeToken", {{"_data", report.position->text()}});
      });
    }
    if (report.cause.empty()) return addProgress(out, report);
    out.add({{"state", "ended"},
             {"cause", report.cause},
             {"error", report.error.empty() ? Value() : Value(report.error)},
             {"endedAt", report.endedAt}});
  }

  void addProgress(Builder& out, const ConsumerReport& report) const {
    const LogPosition& mark = committed_->position;
    const Date now = wallClockNow();
    const bool isBehind = report.oldestUnread != 0;
    const Unread unread = isBehind ? unread_.at(report.oldestUnread) : Unread{now, 0};
    const Document pause = findPause(*committed_, report.appName, report.address, report.scope, Consuming::ByStream);
    std::string_view state = report.isDisconnected ? "disconnected" : "active";
    if (pause) state = "paused";
    if (!unread.writtenAt) state = "historyLost";
    const size_t room = unread.writtenAt ? historyBytes_ - std::min(unread.bytes, historyBytes_) : 0;
    out.add({{"state", state},
             {"highWaterMark", mark.timestamp},
             {"lagEntries", static_cast<int64_t>(isBehind ? mark.index + 1 - report.oldestUnread : 0)},
             // Where the entry is gone, its age is at least the time since the last batch.
             {"lagMillis", std::max<int64_t>(now.millis - unread.writtenAt.value_or(report.lastBatchAt).millis, 0)},
             {"historyLeftBytes", static_cast<int64_t>(room)},
             {"historyLeftPercent", 100.0 * static_cast<double>(room) / static_cast<double>(historyBytes_)}});
    if (pause) out.addObject("pause", [&] { addPauseFields(out, pause); });
  }

  CommandCall& call_;
  std::vector<ConsumerReport> reports_;
  Ref<const Snapshot> committed_;
  std::map<LogIndex, Unread> unread_;
  size_t historyBytes_ = 0;
};

// False if some had to be left out.
bool pushConsumersOf(const CommandCall& call, const MemberReply& other) {
  Builder& out = call.reply;
  const Value consumers = other.reply["consumers"];
  if (!consumers.isArray()) return true;
  for (const Value consumer : consumers.asArray()) {
    if (out.size() > kMostListingBytes) return false;
    if (!mayObserve(call, textOf(consumer.asDocument()["namespace"]))) continue;
    out.pushObject([&] {
      for (const auto& [name, value] : consumer.asDocument()) out.add(name, name == "member" ? other.member : value);
    });
  }
  return !other.reply["truncated"].isTruthy();
}

void addPauses(const CommandCall& call, const Snapshot& data) {
  Builder& out = call.reply;
  const Collection* pauses = data.find(kPauses);
  out.addArray("pauses", [&] {
    if (pauses == nullptr) return;
    for (auto record = pauses->records().first(); record.valid(); record.next()) {
      const std::string_view ns = ConsumerSelector::ofPause(record.value()).ns;
      if (mayObserve(call, ns)) out.pushObject([&] { addPauseFields(out, record.value()); });
    }
  });
}

void listConsumers(CommandCall& call) {
  bool isLocal = false;
  const Selection selection(call, {"local", isLocal});
  Builder question;
  question.add({{"listConsumers", 1}, {"local", true}, {"$db", "admin"}});
  selection.addTo(question);
  const auto others = isLocal ? std::vector<MemberReply>() : askOtherMembers(call, Document(question.finish()));

  const Listing listing(call, selection.selector());
  Builder& out = call.reply;
  out.add("highWaterMark", listing.committed().position.timestamp);
  addPauses(call, listing.committed());
  bool isWhole = true;
  out.addArray("consumers", [&] {
    isWhole = listing.pushAll(out, call.client.endpoints().local);
    for (const MemberReply& other : others) isWhole = pushConsumersOf(call, other) && isWhole;
  });
  out.addArray("unreachable", [&] {
    for (const MemberReply& other : others) {
      if (!other.reply["consumers"].isArray()) out.push(other.member);
    }
  });
  if (!isWhole) out.add("truncated", true);
}

constexpr Command kCommands[] = {
    {"_awaitCommitted", awaitCommitted, onCluster("internal"), kAdminOnly},
    {"listConsumers", listConsumers, kAnyUser, kAdminOnly},
    {"pauseConsumer", pauseConsumer, maySteer, kAdminOnly | kWrites | kAudited},
    {"resumeConsumer", resumeConsumer, maySteer, kAdminOnly | kWrites | kAudited},
};

}  // namespace

void refusePausedConsumer(const CommandCall& call) {
  const std::string_view name = call.command->name;
  if (name != "find" && name != "findAndModify" && name != "findandmodify") return;
  const auto data = call.node.engine.latest();
  if (data->find(kPauses) == nullptr) return;
  const Namespace ns = call.ns();
  const Document pause =
      findPause(*data, call.client.appName(), call.client.endpoints().remote, ns, Consuming::ByPolling);
  if (!pause) return;
  Builder details;
  details.addObject("pause", [&] { addPauseFields(details, pause); });
  const std::string_view reason = textOf(pause["reason"]);
  throw Error(ErrorCode::OperationFailed,
              fmt::format("this consumer is paused on {} by pauseConsumer, until resumeConsumer{}{}", ns.text(),
                          reason.empty() ? "" : ": ", reason),
              Document(details.finish()));
}

Commands consumerCommands() { return kCommands; }

}  // namespace mayfly
