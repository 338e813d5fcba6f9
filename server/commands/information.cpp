// What drivers, shells and tools ask about the server when they connect.
#include <sys/utsname.h>
#include <unistd.h>

#include "config/version.hpp"
#include "core/limits.hpp"
#include "server/commands/call.hpp"

namespace mayfly {
namespace {

void ping(CommandCall& call) { call.read({}); }

void buildInfo(CommandCall& call) {
  call.read({});
  Builder& reply = call.reply;
  reply.add({{"version", kMongoVersion},
             {"mayflyVersion", mayflyVersion()},
             {"gitVersion", "nogitversion"},
             {"modules", ArrayView()},
             {"javascriptEngine", "none"}});
  reply.addArrayOf("versionArray", kMongoVersionParts);
  reply.add({{"bits", 64}, {"debug", false}, {"maxBsonObjectSize", kMaxDocumentBytes}});
  reply.addArray("storageEngines", [&] { reply.push("inMemory"); });
}

void hostInfo(CommandCall& call) {
  call.read({});
  utsname system{};
  uname(&system);
  const int64_t megabytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) >> 20;
  call.reply.addObject("system", {{"currentTime", wallClockNow()},
                                  {"hostname", fmt::format("{}:{}", &system.nodename[0], call.node.topology.port())},
                                  {"cpuAddrSize", 64},
                                  {"memSizeMB", megabytes},
                                  {"numCores", Value::narrowest(sysconf(_SC_NPROCESSORS_ONLN))},
                                  {"cpuArch", &system.machine[0]}});
  call.reply.addObject("os", {{"type", &system.sysname[0]}, {"version", &system.release[0]}});
  call.reply.add("extra", DocView());
}

void connectionStatus(CommandCall& call) {
  Flag showPrivileges;
  call.read({{"showPrivileges", showPrivileges}});
  call.reply.addObject("authInfo", {{"authenticatedUsers", ArrayView()},
                                    {"authenticatedUserRoles", ArrayView()},
                                    {"authenticatedUserPrivileges", showPrivileges ? Value(ArrayView()) : Value()}});
}

void whatsmyuri(CommandCall& call) { call.reply.add("you", call.client.endpoints().remote); }

void getCmdLineOpts(CommandCall& call) {
  const Node::Options& options = call.node.options;
  Builder& reply = call.reply;
  reply.addArrayOf("argv", options.commandLine);
  reply.addObject("parsed", [&] {
    reply.addObject("net", {{"port", int32_t{options.replication.port}}});
    if (!options.replication.setName.empty())
      reply.addObject("replication", {{"replSet", options.replication.setName}});
    if (call.node.parameters.enableTestCommands != 0) reply.addObject("setParameter", {{"enableTestCommands", "1"}});
  });
}

void getLog(CommandCall& call) {
  std::string_view name;
  call.read({Argument("getLog", name).notNull()});
  if (name == "*") return call.reply.addArrayOf("names", std::array{"global", "startupWarnings"});
  if (name != "global" && name != "startupWarnings") fail(ErrorCode::OperationFailed, "No log named '{}'", name);
  const std::vector<std::string> lines = name == "global" ? call.node.log.recentLines() : std::vector<std::string>();
  call.reply.add("totalLinesWritten", static_cast<int32_t>(lines.size()));
  call.reply.addArrayOf("log", lines);
}

void listCommands(CommandCall& call) {
  Builder& reply = call.reply;
  reply.addObject("commands", [&] {
    for (const Command* command : allCommands()) {
      if (command->has(kTestOnly) && call.node.parameters.enableTestCommands == 0) continue;
      reply.addObject(command->name, [&] {
        reply.add({{"secondaryOk", !command->has(kWrites)}, {"adminOnly", command->has(kAdminOnly)}});
        reply.addArray("apiVersions", [&] {
          if (command->has(kStable)) reply.push("1");
        });
        reply.add("deprecatedApiVersions", ArrayView());
      });
    }
  });
}

constexpr Command kCommands[] = {
    {"buildInfo", buildInfo},
    {"buildinfo", buildInfo},
    {"connectionStatus", connectionStatus},
    {"getCmdLineOpts", getCmdLineOpts, kAdminOnly},
    {"getLog", getLog, kAdminOnly},
    {"hostInfo", hostInfo},
    {"listCommands", listCommands},
    {"ping", ping, kStable},
    {"whatsmyuri", whatsmyuri},
};

}  // namespace

Commands informationCommands() { return kCommands; }

}  // namespace mayfly
