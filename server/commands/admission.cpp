// Nothing here reports a malformed command: whatever cannot be read counts for nothing, and its handler refuses it.
#include "server/commands/admission.hpp"

#include <algorithm>

#include "changestream/registrations.hpp"
#include "core/field_path.hpp"
#include "replication/raft/options.hpp"
#include "server/commands/call.hpp"
#include "server/memory/history_relief.hpp"
#include "server/wire/statements.hpp"

namespace mayfly {
namespace {

// A record's place in the trees, and its change in the log.
constexpr size_t kRecordOverheadBytes = 256;
constexpr size_t kIndexEntryBytes = 64;
constexpr size_t kSmallUpdateBytes = 1024;
constexpr size_t kSmallWriteBytes = size_t{16} * 1024;
constexpr size_t kLargestAnswerBytes = size_t{256} * 1024;
// Below this, many commands at once still cannot overrun the reserve.
constexpr size_t kWorthReservingBytes = size_t{64} * 1024;

template <typename Visit>
void forEachDocument(const CommandCall& call, std::string_view field, const Visit& visit) {
  // Other commands have theirs in the body by now.
  const bool hasSequences = call.command->has(kTakesSequences);
  forEachStatement(call.body, hasSequences ? call.request.sequences : std::span<const DocumentSequence>(), field,
                   visit);
}

// What a command would add. Its urgency is that of its least urgent statement.
class Demand {
 public:
  // Unless `looksClosely`, each document is Ordinary: telling answers from messages costs a walk over their fields.
  Demand(CommandCall& call, bool looksClosely) : call_(call), looksClosely_(looksClosely) {
    const std::string_view name = call.command->name;
    const Target target{call.database, textOf(call.body.first().value)};
    if (name == "insert") {
      forEachDocument(call, "documents", [&](DocView document) { addDocument(target, document, document.size()); });
    } else if (name == "update") {
      forEachDocument(call, "updates", [&](DocView each) { addUpdate(target, each, each["u"]); });
    } else if (name == "findAndModify" || name == "findandmodify") {
      addUpdate(target, call.body, call.body["update"]);
    } else if (name == "bulkWrite") {
      addBulkWrite();
    } else if (name == "createIndexes") {
      addIndexes(target);
    } else if (name == "create") {
      add(call.body.size(), Urgency::Answer);
    } else if (call.command->has(kAddsData) || call.writesResults()) {
      add(call.body.size(), Urgency::Ordinary);
    }
  }

  size_t bytes() const { return bytes_; }
  Urgency urgency() const { return urgency_; }

 private:
  struct Target {
    std::string_view database;
    std::string_view collection;
  };

  void add(size_t bytes, Urgency urgency) {
    bytes_ += bytes + kRecordOverheadBytes;
    urgency_ = std::min(urgency_, urgency);
  }

  void addDocument(const Target& target, DocView fields, size_t bytes) {
    if (!looksClosely_ || urgency_ == Urgency::Ordinary) return add(bytes, Urgency::Ordinary);
    if (bytes_ + bytes <= kSmallWriteBytes && coordinates(target)) return add(bytes, Urgency::Draining);
    const bool isAnswer = bytes_ + bytes <= kLargestAnswerBytes && !fields["in_answer_to"].isNullish();
    add(bytes, isAnswer ? Urgency::Answer : Urgency::Ordinary);
  }

  void addUpdate(const Target& target, DocView statement, Value update) {
    if (!update.isContainer()) return;
    const size_t bytes = update.bytes().size();
    const bool upserts = statement["upsert"].isTruthy();
    if (!upserts && bytes <= kSmallUpdateBytes) return add(bytes, Urgency::Draining);
    // Morphium stores a document by setting all its fields. An upsert also takes fields from its filter.
    const DocView fields = objectOrEmpty(update);
    addDocument(target, fields.has("$set") ? objectOrEmpty(fields["$set"]) : fields,
                upserts ? statement.size() : bytes);
  }

  void addBulkWrite() {
    std::vector<Target> targets;
    forEachDocument(call_, "nsInfo", [&](DocView info) {
      const PathStep name(textOf(info["ns"]));
      targets.push_back({name.name, name.rest.value_or("")});
    });
    forEachDocument(call_, "ops", [&](DocView op) {
      const auto [kind, number] = op.first();
      const auto at = static_cast<size_t>(number.toExactInt64().value_or(-1));
      const Target target = at < targets.size() ? targets[at] : Target();
      const DocView document = objectOrEmpty(op["document"]);
      if (kind == "insert") addDocument(target, document, document.size());
      if (kind == "update") addUpdate(target, op, op["updateMods"]);
    });
  }

  // A consumer that starts during a flood asks for its indexes again, and must not be kept out.
  void addIndexes(const Target& target) {
    const auto snapshot = call_.node.engine.latest();
    const Collection* collection = snapshot->find({target.database, target.collection});
    forEachDocument(call_, "indexes", [&](DocView spec) {
      if (collection != nullptr && collection->schema().findIndex(textOf(spec["name"]))) return;
      const size_t records = collection != nullptr ? collection->records().size() : 0;
      add(spec.size() + records * kIndexEntryBytes, records == 0 ? Urgency::Answer : Urgency::Ordinary);
    });
  }

  // Whether it holds locks, heartbeats, leases or checkpoints.
  bool coordinates(const Target& target) const {
    const Namespace ns(target.database, target.collection);
    const auto namesIt = [&](const std::string& name) { return name == ns.text() || name == ns.database(); };
    if (std::ranges::any_of(call_.node.options.memoryExempt, namesIt)) return true;
    const std::string_view name = target.collection;
    if (name.ends_with("_participants") || name.ends_with("_lck") || name.find("_lck_") != std::string_view::npos)
      return true;
    const auto snapshot = call_.node.engine.latest();
    const Collection* registrations = snapshot->find(kRegistrations);
    if (registrations == nullptr) return false;
    for (auto record = registrations->records().first(); record.valid(); record.next()) {
      if (textOf(record.value()["lockCollection"]) == ns.text()) return true;
    }
    return false;
  }

  CommandCall& call_;
  const bool looksClosely_;
  size_t bytes_ = 0;
  Urgency urgency_ = Urgency::Draining;
};

// The most that a command holds while it runs. Each secondary that is slow to read has a copy waiting for it.
size_t peakBytes(const Node& node, const Demand& demand) {
  const size_t bytes = demand.bytes();
  if (bytes < kWorthReservingBytes) return bytes;
  const SetConfigRef config = node.replica.view()->config;
  const size_t secondaries = config ? config->members.size() - 1 : 0;
  const raft::Options raft;
  return withRounding(bytes) + secondaries * std::min(bytes, raft.windowBytes + raft.batchBytes);
}

bool tryToAdmit(CommandCall& call, const Demand& demand) {
  Node& node = call.node;
  const bool isBarred = node.replica.isAnySecondaryUnderPressure();
  const bool mayTry = !isBarred || demand.urgency() != Urgency::Ordinary;
  if (mayTry && node.memory.tryToSpend(peakBytes(node, demand), demand.urgency())) return true;
  const Demand closely(call, true);
  const size_t bytes = peakBytes(node, closely);
  if (closely.urgency() != Urgency::Ordinary) return node.memory.tryToSpend(bytes, closely.urgency());
  return !isBarred && node.memory.awaitRoom(call.operation, bytes);
}

}  // namespace

void admitToMemory(CommandCall& call) {
  if (!call.command->has(kWrites | kMayWrite)) return;
  relieveUrgentShortage(call.node);
  const Demand demand(call, false);
  if (demand.bytes() == 0) return;
  MemoryBudget& memory = call.node.memory;
  // An earlier attempt has had an effect, so a refusal would tell the client something untrue.
  if (!tryToAdmit(call, demand) && !call.earlierAttempt()) {
    call.isShed = true;
    memory.countRefusal();
    if (!call.node.replica.isAnySecondaryUnderPressure()) memory.refuse();
    fail(ErrorCode::ExceededMemoryLimit, "a secondary is short of memory, so writes that add data are refused");
  }
  if (demand.bytes() >= kWorthReservingBytes) call.pacer.reserve(peakBytes(call.node, demand));
}

bool admitBuffer(Node& node, std::string_view command, size_t bytes) {
  // Whatever is exempt fits into this, with its command around it.
  if (bytes <= 2 * kLargestAnswerBytes) return true;
  if (command == "insert") return node.memory.tryToSpend(bytes, Urgency::Ordinary);
  const bool mayAddData = command.empty() || command == "update" || command == "bulkWrite";
  return node.memory.tryToSpend(bytes, mayAddData ? Urgency::UnderWay : Urgency::Draining);
}

void addOverloadLabels(Builder& reply) {
  reply.addArrayOf("errorLabels", std::initializer_list<Value>{"SystemOverloadedError", "RetryableError"});
}

void addMemoryBudget(Builder& out, Node& node) {
  const MemoryReading reading = node.memory.measure();
  const MemoryBudget::Marks marks = node.memory.marks();
  out.addObject("memoryBudget", {{"usedBytes", node.memory.used()},
                                 {"residentBytes", reading.resident},
                                 {"warnBytes", marks.warn},
                                 {"rejectBytes", marks.reject},
                                 {"limitBytes", marks.limit},
                                 {"refusals", node.memory.refusals()}});
}

}  // namespace mayfly
