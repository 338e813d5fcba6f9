// The commands for the server's process: its log, its certificates and its end.
#include <unistd.h>

#include <csignal>

#include "auth/addresses.hpp"
#include "server/commands/call.hpp"
#include "server/security/security.hpp"

namespace mayfly {
namespace {

void getLog(CommandCall& call) {
  std::string_view name;
  call.read({Argument("getLog", name).notNull()});
  if (name == "*") return call.reply.addArrayOf("names", std::array{"global", "startupWarnings"});
  if (name != "global" && name != "startupWarnings") fail(ErrorCode::OperationFailed, "No log named '{}'", name);
  const Log& log = call.node.log;
  const std::vector<std::string> lines = name == "global" ? log.recentLines() : log.startupWarnings();
  call.reply.add("totalLinesWritten", Value::narrowest(name == "global" ? log.linesWritten() : std::ssize(lines)));
  call.reply.addArrayOf("log", lines);
}

void logRotate(CommandCall& call) {
  call.read({});
  const Value which = call.body.first().value;
  if (!which.isString() && !which.isBoolOrNumber())
    fail(ErrorCode::TypeMismatch, "logRotate takes 1, 'server' or 'audit', not {}", typeName(which.type()));
  const Log& log = call.node.log;
  Log::Files files = Log::Files::All;
  if (which.isString()) {
    files = which.asString() == "server" ? Log::Files::Server : Log::Files::Audit;
    if (files == Log::Files::Audit && (which.asString() != "audit" || !log.hasAuditFile()))
      fail(ErrorCode::NoSuchKey, "There is no log named '{}'", which.asString());
  }
  call.operation.expectLongWork();
  if (!log.rotate(files)) fail(ErrorCode::FileRenameFailed, "Log rotation failed, and the log says why");
}

void rotateCertificates(CommandCall& call) {
  std::string_view message;
  call.read({{"message", message}});
  TlsContexts* tls = call.node.security.tls();
  if (tls == nullptr) return;
  call.operation.expectLongWork();
  tls->rotate();
  call.node.log.info(LogTopic::Network, "Rotated the certificates", {{"message", message}});
}

void shutdown(CommandCall& call) {
  constexpr int64_t kDefaultSeconds = 15;
  constexpr int64_t kFreezeMillis = 120'000;
  Flag force;
  std::optional<int64_t> timeoutSeconds;
  call.read({{"force", force}, {"timeoutSecs", timeoutSeconds}});
  Node& node = call.node;
  const std::string_view remote = call.client.endpoints().remote;
  if (!node.security.isEnforced() && !isLoopback(remote))
    fail(ErrorCode::Unauthorized, "While login is off, shutdown can only be run from the server's own machine");
  // With `force` it still hands over as it leaves, if it can.
  if (!force && node.replica.primaryTerm() != 0 && node.replica.view()->config->members.size() > 1) {
    const int64_t seconds = std::clamp<int64_t>(timeoutSeconds.value_or(kDefaultSeconds), 0, INT32_MAX);
    node.replica.stepDown(call.operation, kFreezeMillis, seconds * 1000, false);
  }
  node.log.info(LogTopic::General, "A client has asked for shutdown", {{"remote", remote}});
  kill(getpid(), SIGTERM);
  call.hangsUp = true;
}

constexpr Command kCommands[] = {
    {"getLog", getLog, onCluster("getLog"), kAdminOnly},
    {"logRotate", logRotate, onCluster("logRotate"), kAdminOnly | kAudited},
    {"rotateCertificates", rotateCertificates, onCluster("rotateCertificates"), kAdminOnly | kAudited},
    {"shutdown", shutdown, onCluster("shutdown"), kAdminOnly | kAudited},
};

}  // namespace

Commands processCommands() { return kCommands; }

}  // namespace mayfly
