#include "server/state/topology.hpp"

#include "core/arguments.hpp"

namespace mayfly {
namespace {

constexpr uint16_t kDefaultPort = 27017;

void addMember(Builder& out, DocView given, uint16_t port) {
  int64_t id = 0;
  std::string_view host;
  Flag arbiterOnly;
  Flag hidden;
  Flag buildIndexes{true};
  double priority = 1;
  int64_t votes = 1;
  int64_t delay = 0;
  DocView tags;
  readArguments("members", given,
                {required("_id", id).atLeast(0),
                 required("host", host),
                 {"arbiterOnly", arbiterOnly},
                 {"buildIndexes", buildIndexes},
                 {"hidden", hidden},
                 {"priority", priority},
                 {"tags", tags},
                 {"secondaryDelaySecs", delay},
                 {"votes", votes}});
  if (arbiterOnly || hidden || !buildIndexes || !(priority > 0) || votes != 1 || delay != 0) {
    fail(ErrorCode::InvalidReplicaSetConfig, "The only member of a replica set must be able to become primary");
  }
  const bool hasPort = host.find(':') != std::string_view::npos && !host.ends_with(']');
  const std::string name = hasPort ? std::string(host) : fmt::format("{}:{}", host, kDefaultPort);
  if (!name.ends_with(fmt::format(":{}", port))) {
    fail(ErrorCode::InvalidReplicaSetConfig,
         "No host described in new configuration maps to this node, which listens on port {}", port);
  }
  out.add({{"_id", Value::narrowest(id)},
           {"host", name},
           {"arbiterOnly", false},
           {"buildIndexes", true},
           {"hidden", false},
           {"priority", priority},
           {"tags", tags},
           {"secondaryDelaySecs", int64_t{0}},
           {"votes", 1}});
}

}  // namespace

Topology::Topology(Options options) : options_(std::move(options)), writable_(options_.setName.empty()) {}

std::string_view Topology::setName() const {
  return options_.setName.empty() ? std::string_view("mayfly") : options_.setName;
}

Document Topology::completeConfig(DocView given, std::string_view reachedAt) const {
  std::string_view name = setName();
  int64_t version = 1;
  std::optional<ArrayView> members;
  DocView settings;
  bool journals = true;
  readArguments("replSetInitiate", given,
                {{"_id", name},
                 Argument("version", version).atLeast(1).atMost(1),
                 {"members", members},
                 {"settings", settings},
                 {"writeConcernMajorityJournalDefault", journals},
                 Argument::ignored<int64_t>("protocolVersion"),
                 Argument::ignored<int64_t>("term"),
                 Argument::unsupported("configsvr")});
  if (name != setName()) {
    fail(ErrorCode::InvalidReplicaSetConfig,
         "Rejecting initiate with a set name that differs from command line set name, initiate set name: {}, command "
         "line set name: {}",
         name, setName());
  }
  if (members && !members->at(0).isObject())
    fail(ErrorCode::InvalidReplicaSetConfig, "Replica set configuration must contain at least one member");
  if (members && members->count() > 1) failUnsupported("replica sets of more than one member");
  const Document self = Document::of({{"_id", 0}, {"host", reachedAt}});
  Builder out;
  out.add({{"_id", name}, {"version", 1}});
  out.addArray("members", [&] {
    out.pushObject([&] { addMember(out, members ? members->at(0).asDocument() : self.view(), options_.port); });
  });
  out.add({{"protocolVersion", int64_t{1}}, {"writeConcernMajorityJournalDefault", journals}, {"settings", settings}});
  return Document(out.finish());
}

Document Topology::config(std::string_view reachedAt) const {
  if (options_.setName.empty()) return completeConfig({}, reachedAt);
  const std::lock_guard lock(mutex_);
  return config_;
}

void Topology::initiate(DocView config, std::string_view reachedAt) {
  {
    const std::lock_guard lock(mutex_);
    // Launchers compare this text.
    if (writable_) fail(ErrorCode::AlreadyInitialized, "already initialized");
    config_ = completeConfig(config, reachedAt);
    writable_ = true;
    ++version_;
  }
  changed_.wakeAll();
}

void Topology::awaitChange(Operation& operation, int64_t seenVersion, Instant until) {
  changed_.wait(operation, until, [&] { return version() != seenVersion; });
}

ObjectId electionIdOf(int64_t term) {
  ObjectId id{{'\x7f', '\xff', '\xff', '\xff'}};
  store(id.bytes.data() + 4, __builtin_bswap64(static_cast<uint64_t>(term)));
  return id;
}

void addOpTime(Builder& out, std::string_view name, const LogPosition& position) {
  out.addObject(name, {{"ts", position.timestamp}, {"t", position.term}});
}

}  // namespace mayfly
