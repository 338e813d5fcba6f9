// What drivers, shells and tools ask about the server when they connect.
#include <sched.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <fstream>

#include "config/memory_limit.hpp"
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
  const int64_t bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  cpu_set_t usable{};
  sched_getaffinity(0, sizeof usable, &usable);
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  std::string release;
  std::getline(std::ifstream("/etc/os-release"), release);
  call.reply.addObject("system", {{"currentTime", wallClockNow()},
                                  {"hostname", fmt::format("{}:{}", &system.nodename[0], call.node.topology.port())},
                                  {"cpuAddrSize", 64},
                                  {"memSizeMB", bytes >> 20},
                                  {"memLimitMB", availableMemory() >> 20},
                                  {"numCores", Value::narrowest(sysconf(_SC_NPROCESSORS_ONLN))},
                                  {"numCoresAvailableToProcess", CPU_COUNT(&usable)},
                                  {"cpuArch", &system.machine[0]},
                                  {"numaEnabled", access("/sys/devices/system/node/node1", F_OK) == 0}});
  call.reply.addObject(
      "os",
      {{"type", &system.sysname[0]}, {"name", release}, {"version", fmt::format("Kernel {}", &system.release[0])}});
  call.reply.addObject("extra", {{"kernelVersion", &system.release[0]},
                                 {"pageSize", int64_t{sysconf(_SC_PAGESIZE)}},
                                 {"numPages", Value::narrowest(sysconf(_SC_PHYS_PAGES))},
                                 {"maxOpenFiles", Value::narrowest(static_cast<int64_t>(files.rlim_cur))}});
}

void whatsmyuri(CommandCall& call) { call.reply.add("you", call.client.endpoints().remote); }

void getCmdLineOpts(CommandCall& call) {
  call.read({});
  call.reply.addArrayOf("argv", call.node.options.commandLine);
  call.reply.add("parsed", call.node.options.givenSettings.view());
}

// For a command of mongod's that belongs to something Mayfly lacks.
void refuse(CommandCall& call) { failUnsupported(fmt::format("the command {}", call.command->name)); }

void listCommands(CommandCall& call) {
  Builder& reply = call.reply;
  reply.addObject("commands", [&] {
    for (const Command* command : allCommands()) {
      if (command->run == refuse || (command->has(kTestOnly) && call.node.parameters.enableTestCommands == 0)) continue;
      reply.addObject(command->name, [&] {
        reply.add({{"requiresAuth", command->access.needsLogin()},
                   {"secondaryOk", !command->has(kWrites)},
                   {"adminOnly", command->has(kAdminOnly)}});
        reply.addArray("apiVersions", [&] {
          if (command->has(kStable)) reply.push("1");
        });
        reply.add("deprecatedApiVersions", ArrayView());
      });
    }
  });
}

constexpr uint32_t kAnyConcern = kMayWrite | kAnyReadConcern;

constexpr Command kCommands[] = {
    {"buildInfo", buildInfo, kAnyone},
    {"buildinfo", buildInfo, kAnyone},
    {"getCmdLineOpts", getCmdLineOpts, onCluster("getCmdLineOpts"), kAdminOnly},
    {"hostInfo", hostInfo, onCluster("hostInfo")},
    {"listCommands", listCommands, kAnyone},
    {"ping", ping, kAnyone, kStable},
    // Drivers' test suites run it as a command that is not in version 1 of the Stable API.
    {"testVersion2", ping, kAnyUser, kTestOnly},
    {"whatsmyuri", whatsmyuri, kAnyUser},

    {"cleanupStructuredEncryptionData", refuse, onCollection("cleanupStructuredEncryptionData"), kAnyConcern},
    {"compactStructuredEncryptionData", refuse, onCollection("compactStructuredEncryptionData"), kAnyConcern},
    {"createSearchIndexes", refuse, onCollection("createSearchIndexes"), kAnyConcern},
    {"dropSearchIndex", refuse, onCollection("dropSearchIndex"), kAnyConcern},
    {"listSearchIndexes", refuse, onCollection("listSearchIndexes"), kAnyConcern},
    {"mapReduce", refuse, onCollection("find"), kAnyConcern},
    {"mapreduce", refuse, onCollection("find"), kAnyConcern},
    {"planCacheClear", refuse, onCollection("planCacheWrite"), kAnyConcern},
    {"planCacheClearFilters", refuse, onCollection("planCacheIndexFilter"), kAnyConcern},
    {"planCacheListFilters", refuse, onCollection("planCacheIndexFilter"), kAnyConcern},
    {"planCacheSetFilter", refuse, onCollection("planCacheIndexFilter"), kAnyConcern},
    {"removeQuerySettings", refuse, onCluster("querySettings"), kAnyConcern},
    {"setQuerySettings", refuse, onCluster("querySettings"), kAnyConcern},
    {"updateSearchIndex", refuse, onCollection("updateSearchIndex"), kAnyConcern},
};

}  // namespace

Commands informationCommands() { return kCommands; }

}  // namespace mayfly
