// /api/feed: a WebSocket of a bus's messages, or of a collection's changes. Each of its messages says what has happened
// since the one before, up to a limit, and how much it leaves out. The user's rights are checked again for each.
#include <ranges>

#include "changestream/event.hpp"
#include "core/text.hpp"
#include "server/dashboard/routes.hpp"

namespace mayfly {
namespace {

constexpr int64_t kMostItems = 100;
// A tail looks no further back than this for each message.
constexpr LogIndex kMostEntries = 5000;
std::string_view nameOf(Message::State state) {
  switch (state) {
    case Message::State::Waiting: return "waiting";
    case Message::State::Locked: return "locked";
    case Message::State::Processed: return "processed";
    case Message::State::Answered: return "answered";
    case Message::State::Unanswered: return "unanswered";
    case Message::State::TimedOut: return "timedOut";
    case Message::State::Deleted: return "deleted";
  }
  return "";
}

void addMessage(Builder& out, const Message& message) {
  out.add({{"id", message.id},
           {"time", message.sentAt.millis},
           {"collection", message.collection},
           {"topic", message.topic},
           {"sender", message.sender},
           {"exclusive", message.isExclusive},
           {"state", nameOf(message.state)},
           {"text", message.text}});
  out.addArrayOf("recipients", message.recipients);
  out.addArrayOf("handlers", message.handlers);
  if (message.roundTripMillis)
    out.addObject("answer",
                  {{"sender", message.answerer}, {"text", message.answer}, {"millis", *message.roundTripMillis}});
}

class Feed {
 public:
  explicit Feed(const Visit& visit) : premises_(visit.premises), request_(visit.request) {
    if (!request_.parameter("collection").empty())
      tailed_ = Namespace::checked(request_.parameter("database"), request_.parameter("collection"));
    checkRights(visit);
  }

  std::string operator()() {
    if (hasEnded_) return "";
    Builder out;
    try {
      const Visit visit(premises_, request_);
      checkRights(visit);
      tailed_ ? addEvents(out) : addMessages(out);
    } catch (const Error& error) {
      hasEnded_ = true;
      return toJson(Document::of({{"error", error.message()}}).view());
    }
    return toJson(out.finish());
  }

 private:
  void checkRights(const Visit& visit) const {
    tailed_ ? visit.require({tailed_->database(), tailed_->collection()}, "changeStream find") : void(visit.bus());
    if (tailed_ && tailed_->isSystem()) fail(ErrorCode::InvalidNamespace, "The system's collections cannot be tailed");
  }

  void addMessages(Builder& out) {
    std::vector<Message> changed;
    int64_t skipped = 0;
    premises_.observer.read([&](const Observations& seen) {
      const auto found = seen.traffic.buses().find(request_.parameter("database"));
      if (found == seen.traffic.buses().end()) return;
      const Bus& bus = found->second;
      if (bus.version < version_) version_ = sent_ = 0;
      int64_t number = bus.firstNumber + std::ssize(bus.messages);
      const int64_t count = number;
      for (auto message = bus.messages.rbegin(); message != bus.messages.rend() && std::ssize(changed) < kMostItems;
           ++message, --number) {
        if (message->version > version_) changed.push_back(*message);
      }
      if (version_ != 0) skipped = std::max<int64_t>(number - sent_, 0);
      version_ = bus.version;
      sent_ = count;
    });
    out.addArray("messages", [&] {
      for (const Message& message : std::views::reverse(changed)) out.pushObject([&] { addMessage(out, message); });
    });
    out.add("skipped", skipped);
  }

  void addEvents(Builder& out) {
    const Engine& engine = premises_.node.engine;
    const LogIndex last = engine.committed()->position.index;
    const LogIndex first =
        std::max({next_, engine.log().window().start.index + 1, last - std::min(last, kMostEntries)});
    const LogEntries entries = first <= last ? engine.log().read(first, last).value_or(LogEntries()) : LogEntries();
    std::vector<std::pair<Date, const Change*>> events;
    for (const auto& entry : entries) {
      for (const Change& change : entry->changes) {
        if (change.ns() == *tailed_) events.emplace_back(entry->wallTime, &change);
      }
    }
    const int64_t surplus = std::max<int64_t>(std::ssize(events) - kMostItems, 0);
    out.addArray("events", [&] {
      for (const auto& [time, change] : std::span(events).subspan(static_cast<size_t>(surplus))) {
        const Document& shown = change->after ? change->after : change->detail;
        out.pushObject({{"time", time.millis},
                        {"kind", change->kind == ChangeKind::Update ? "update" : operationType(*change)},
                        {"id", change->isRecordChange() ? describe(documentIdOf(*change)) : ""},
                        {"text", shown ? describe(shown.view()) : ""}});
      }
    });
    // Of the entries that it did not look at, each is taken for one event.
    out.add("skipped", next_ == 0 ? 0 : surplus + static_cast<int64_t>(first - next_));
    next_ = last + 1;
  }

  Premises& premises_;
  HttpRequest request_;
  std::optional<Namespace> tailed_;
  bool hasEnded_ = false;
  // Of a bus: its version at the last message, and how many messages it had had.
  int64_t version_ = 0;
  int64_t sent_ = 0;
  // Of a tail.
  LogIndex next_ = 0;
};

}  // namespace

HttpResponse getFeed(Visit& visit) { return {.feed = Feed(visit)}; }

}  // namespace mayfly
