#include "server/cluster/cluster.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <future>

#include "core/builder.hpp"

namespace mayfly {
namespace {

constexpr int64_t kAnswerMillis = 2000;
constexpr int64_t kHealthMillis = 30'000;
constexpr std::chrono::milliseconds kPollInterval(10);

Document hello() { return Document::of({{"hello", 1}, {"$db", "admin"}}); }

// "a/b.log" becomes "a/b.member-0.log". A device such as /dev/null serves them all.
std::string fileOf(size_t member, std::filesystem::path shared) {
  if (shared.empty() || shared.string().starts_with("/dev/")) return shared;
  return shared.replace_extension(fmt::format(".member-{}{}", member, shared.extension().string()));
}

}  // namespace

Cluster::Cluster(size_t size, const Settings& settings, const std::vector<std::string>& serverFlags)
    : settings_(settings),
      setName_(settings.replSet),
      sharedFlags_(withoutSettings(serverFlags, {"port", "http-port", "dbpath", "logpath", "auditPath"})) {
  if (settings.port + size - 1 > std::numeric_limits<uint16_t>::max())
    throw std::runtime_error("--port leaves no room for the other members");
  for (size_t member = 0; member < size; ++member)
    processes_.emplace_back(settings.port == 0 ? 0 : settings.port + member, fmt::format("[{}]", member));
  transport_.start();
}

std::string Cluster::hostOf(size_t member) const { return fmt::format("127.0.0.1:{}", processes_[member].port()); }

std::string Cluster::uri() const {
  std::vector<std::string> hosts(size());
  for (size_t member = 0; member < size(); ++member) hosts[member] = hostOf(member);
  return fmt::format("mongodb://{}/?replicaSet={}{}", fmt::join(hosts, ","), setName_,
                     settings_.tlsMode == "requireTLS" ? "&tls=true" : "");
}

Answer Cluster::ask(size_t member, const Document& command) {
  const auto answer = std::make_shared<std::promise<Answer>>();
  transport_.ask(hostOf(member), command, kAnswerMillis,
                 [answer](Answer given) { answer->set_value(std::move(given)); });
  return answer->get_future().get();
}

std::vector<Cluster::Member> Cluster::members() {
  std::vector<Member> all;
  for (size_t member = 0; member < size(); ++member) {
    const pid_t pid = processes_[member].pid();
    std::string_view state = pid == 0 ? "stopped" : "paused";
    if (canAnswer(member)) {
      const Document reply = ask(member, hello()).reply;
      state = reply ? "syncing" : "unreachable";
      if (reply["secondary"].isTruthy()) state = "secondary";
      if (reply["isWritablePrimary"].isTruthy()) state = "primary";
    }
    all.push_back({hostOf(member), pid, state, cutOff_.contains(member)});
  }
  return all;
}

size_t Cluster::find(const std::string& name) {
  for (size_t member = 0; member < size(); ++member) {
    if (name == std::to_string(member) || name == hostOf(member)) return member;
  }
  if (name != "primary" && name != "secondary") {
    throw std::runtime_error(fmt::format(
        "'{}' is no member: give a number from 0 to {}, an address, 'primary' or 'secondary'", name, size() - 1));
  }
  const std::vector<Member> all = members();
  // A primary that has just been cut off may not know yet that it has been replaced.
  for (const bool isPartitioned : {false, true}) {
    for (size_t member = 0; member < size(); ++member) {
      if (all[member].state == name && all[member].isPartitioned == isPartitioned) return member;
    }
  }
  throw std::runtime_error(fmt::format("The set has no {} now", name));
}

void Cluster::launch(size_t member) {
  std::string seeds;
  for (size_t each = 0; each < size(); ++each) seeds += (each == 0 ? "" : ",") + hostOf(each);
  std::vector<std::string> flags = sharedFlags_;
  // Partitions are made with a fail point.
  flags.insert(flags.end(), {"--port", std::to_string(processes_[member].port()), "--rs-seed", seeds, "--advertise",
                             hostOf(member), "--setParameter", "enableTestCommands=1"});
  if (!settings_.dbPath.empty())
    flags.insert(flags.end(), {"--dbpath", fmt::format("{}/member-{}", settings_.dbPath, member)});
  if (settings_.httpPort >= 0)
    flags.insert(flags.end(),
                 {"--http-port", std::to_string(settings_.httpPort == 0 ? 0 : settings_.httpPort + member)});
  if (settings_.isGiven("logpath")) flags.insert(flags.end(), {"--logpath", fileOf(member, settings_.logPath)});
  if (settings_.isGiven("auditPath")) flags.insert(flags.end(), {"--auditPath", fileOf(member, settings_.auditPath)});
  processes_[member].start(flags);
}

// Loading a snapshot file takes as long as it takes.
void Cluster::awaitAnswer(size_t member) {
  for (Answer answer; !(answer = ask(member, hello())).reply || answer.isDistrust;) {
    if (answer.isDistrust)
      throw std::runtime_error(
          fmt::format("Cannot log in to member {} at {}: {}", member, hostOf(member), answer.failure));
    if (processes_[member].pid() == 0) throw std::runtime_error(fmt::format("Member {} did not start", member));
    std::this_thread::sleep_for(kPollInterval);
  }
}

void Cluster::startAll() {
  for (size_t member = 0; member < size(); ++member) launch(member);
  for (size_t member = 0; member < size(); ++member) awaitAnswer(member);
}

void Cluster::start(size_t member) {
  if (processes_[member].pid() != 0) throw std::runtime_error(fmt::format("Member {} is running", member));
  launch(member);
  awaitAnswer(member);
  applyPartition();
}

void Cluster::requireRunning(size_t member) {
  if (processes_[member].pid() == 0) throw std::runtime_error(fmt::format("Member {} is not running", member));
}

void Cluster::stop(size_t member) {
  requireRunning(member);
  processes_[member].signal(SIGTERM);
  if (!processes_[member].awaitExit()) throw std::runtime_error(fmt::format("Member {} failed as it stopped", member));
}

void Cluster::kill(size_t member) {
  requireRunning(member);
  processes_[member].signal(SIGKILL);
  processes_[member].awaitExit();
}

bool Cluster::stopAll() {
  std::vector<MemberProcess*> running;
  for (MemberProcess& process : processes_) {
    if (process.pid() != 0) running.push_back(&process);
    process.signal(SIGTERM);
  }
  return std::ranges::count_if(running, &MemberProcess::awaitExit) == std::ssize(running);
}

void Cluster::pause(size_t member) {
  requireRunning(member);
  processes_[member].signal(SIGSTOP);
}

void Cluster::resume(size_t member) {
  requireRunning(member);
  processes_[member].signal(SIGCONT);
  applyPartition();
}

void Cluster::partition(std::set<size_t> members) {
  cutOff_ = std::move(members);
  applyPartition();
}

// Both sides enforce it, since a member forgets its fail points when it restarts.
void Cluster::applyPartition() {
  for (size_t member = 0; member < size(); ++member) {
    if (!canAnswer(member)) continue;
    Builder command;
    command.add({{"configureFailPoint", "cutOffMembers"}, {"mode", cutOff_.empty() ? "off" : "alwaysOn"}});
    command.addObject("data", [&] {
      command.addArray("members", [&] {
        for (size_t other = 0; other < size(); ++other) {
          if (cutOff_.contains(other) != cutOff_.contains(member)) command.push(hostOf(other));
        }
      });
    });
    command.add("$db", "admin");
    if (const Answer answer = ask(member, Document(command.finish())); !answer.failure.empty())
      throw std::runtime_error(fmt::format("Member {} did not take the partition: {}", member, answer.failure));
  }
}

void Cluster::awaitHealth() {
  const bool isCutOffLarger = 2 * cutOff_.size() > size();
  for (const Instant until = Instant::now().plusMillis(kHealthMillis); Instant::now() < until;) {
    std::multiset<std::string_view> states;
    for (const Member& member : members()) {
      if (member.isPartitioned == isCutOffLarger) states.insert(member.state);
    }
    if (states.count("primary") == 1 && !states.contains("syncing") && !states.contains("unreachable")) return;
    std::this_thread::sleep_for(kPollInterval);
  }
  throw std::runtime_error(fmt::format("The set is not healthy after {} s", kHealthMillis / 1000));
}

}  // namespace mayfly
