// The commands for snapshot files. Their names and fields are PoppyDB's.
#include <filesystem>

#include "replication/dumper.hpp"
#include "server/commands/call.hpp"

namespace mayfly {
namespace {

void dumpNow(CommandCall& call) {
  Flag waits;
  call.read({{"wait", waits}});
  Dumper* dumper = call.node.dumper;
  if (dumper == nullptr) fail(ErrorCode::InvalidOptions, "There is no folder for snapshot files: start with --dbpath");
  if (!waits) return call.reply.add("status", dumper->startDump() ? "started" : "alreadyRunning");
  dumper->dumpNow(call.operation);
  call.reply.add("status", "completed");
}

void dumpStatus(CommandCall& call) {
  call.read({});
  Builder& reply = call.reply;
  reply.add("enabled", call.node.dumper != nullptr);
  if (call.node.dumper == nullptr) return;
  const Dumper::Status status = call.node.dumper->status();
  reply.add({{"dir", std::filesystem::path(status.file).parent_path().string()},
             {"intervalMs", status.intervalSeconds * 1000},
             {"schedulerRunning", status.intervalSeconds > 0},
             {"lastDumpMs", status.finishedAt.value_or(Date()).millis},
             {"running", status.isRunning},
             {"dumps", status.dumps}});
  if (status.finishedAt) {
    reply.add({{"file", status.file}, {"bytes", status.bytes}, {"durationMs", status.millis}});
    addOpTime(reply, "opTime", status.position);
  }
  if (status.failure) reply.add("lastError", status.failure->message());
}

constexpr Command kCommands[] = {
    {"dumpNow", dumpNow, onCluster("fsync")},
    {"dumpStatus", dumpStatus, onCluster("serverStatus")},
};

}  // namespace

Commands dumpCommands() { return kCommands; }

}  // namespace mayfly
