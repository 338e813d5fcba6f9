// Runs the same workloads against each server in turn, and exits with 1 if Mayfly misses a target.
#include <fmt/core.h>

#include <CLI/CLI.hpp>

#include "tests/bench/load.hpp"
#include "tests/bench/orders.hpp"
#include "tests/bench/report.hpp"

namespace mayfly::bench {
namespace {

struct Contender {
  std::string name;
  ServerKind kind;
  std::string program;
};

struct Options {
  std::vector<Contender> contenders{{"mongod", ServerKind::Mongod, "mongod"},
                                    {"mayfly", ServerKind::Mayfly, "build/mayfly"},
                                    {"echo", ServerKind::Echo, "build/tests/mayfly_echo"}};
  std::set<std::string> servers;
  std::set<std::string> rows;
  int64_t millis = 4000;
};

void declareOptions(CLI::App& app, Options& options) {
  for (Contender& contender : options.contenders) {
    app.add_option("--" + contender.name, contender.program, "The program to start")->capture_default_str();
    options.servers.insert(contender.name);
  }
  for (const Workload& workload : workloads()) options.rows.emplace(workload.name);
  app.add_option("--servers", options.servers, "Only these")->delimiter(',')->check(CLI::IsMember(options.servers));
  app.add_option("--rows", options.rows, "Only these")->delimiter(',')->check(CLI::IsMember(options.rows));
  app.add_option("--millis", options.millis, "Time for each row")->capture_default_str()->check(CLI::Range(1, 60'000));
}

void measureFootprint(const Server& server, ServerKind kind, Report& report) {
  report.record("Start, initiate, first write", Unit::Micros, kind, server.startMicros());
  const double idle = server.process().residentBytes();
  report.record("Idle resident memory", Unit::Bytes, kind, idle);
  const double loaded = loadOrders(server.port());
  report.record("Memory per byte of BSON loaded", Unit::Factor, kind,
                (server.process().residentBytes() - idle) / loaded);
}

void measureContender(const Contender& contender, const Options& options, Report& report) {
  fmt::print(stderr, "Measuring {}\n", contender.name);
  const Server server(contender.kind, contender.program);
  if (!server.isEcho()) measureFootprint(server, contender.kind, report);
  for (const Workload& workload : workloads()) {
    if (!options.rows.contains(std::string(workload.name)) || (server.isEcho() && !workload.hasFloor)) continue;
    const Cost cost = measure(server, workload, options.millis);
    report.record(workload.title, Unit::Micros, contender.kind, cost.micros, workload.target);
    report.record(fmt::format("{}: server CPU", workload.title), Unit::Micros, contender.kind, cost.serverCpuMicros);
  }
}

int run(int argc, char** argv) {
  CLI::App app("Compares Mayfly with mongod and with an echo server, on loopback.");
  Options options;
  declareOptions(app, options);
  CLI11_PARSE(app, argc, argv);

  Report report;
  for (const Contender& contender : options.contenders) {
    if (options.servers.contains(contender.name)) measureContender(contender, options, report);
  }
  report.print();
  return report.meetsTargets() ? 0 : 1;
}

}  // namespace
}  // namespace mayfly::bench

int main(int argc, char** argv) {
  try {
    return mayfly::bench::run(argc, argv);
  } catch (const std::exception& error) {
    fmt::print(stderr, "mayfly_bench: {}\n", error.what());
    return 2;
  }
}
