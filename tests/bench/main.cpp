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
  options.rows.insert({"tls", "login"});
  app.add_option("--servers", options.servers, "Only these")->delimiter(',')->check(CLI::IsMember(options.servers));
  app.add_option("--rows", options.rows, "Only these")->delimiter(',')->check(CLI::IsMember(options.rows));
  app.add_option("--millis", options.millis, "Time for each row")->capture_default_str()->check(CLI::Range(1, 60'000));
}

void measureFootprint(const Server& server, ServerKind kind, Report& report) {
  report.record("Start, initiate, first write", Unit::Micros, kind, server.startMicros());
  const double idle = server.process().residentBytes();
  report.record("Idle resident memory", Unit::Bytes, kind, idle);
  const double loaded = loadOrders(server.address());
  report.record("Memory per byte of BSON loaded", Unit::Factor, kind,
                (server.process().residentBytes() - idle) / loaded);
}

const Workload& pointRead() { return *std::ranges::find(workloads(), "find", &Workload::name); }

void measureTls(const Contender& contender, int64_t millis, Report& report) {
  const Server server(contender.kind, contender.program, Protection::Tls);
  loadOrders(server.address());
  const Cost cost = measure(server, pointRead(), millis);
  report.record("Find by _id, over TLS", Unit::Micros, contender.kind, cost.micros);
  report.record("Find by _id, over TLS: server CPU", Unit::Micros, contender.kind, cost.serverCpuMicros);
}

// The difference is smaller than the machine's drift, so it is the median of many short pairs, which take turns to
// lead.
bool isLoginCheap(const Contender& mayfly, int64_t millis) {
  constexpr int kPairs = 21;
  constexpr double kMostPercent = 5;
  const Server servers[] = {{mayfly.kind, mayfly.program}, {mayfly.kind, mayfly.program, Protection::Login}};
  for (const Server& server : servers) loadOrders(server.address());
  std::vector<double> added;
  for (int pair = 0; pair < kPairs; ++pair) {
    double micros[2] = {};
    for (const int at : {pair % 2, 1 - pair % 2}) micros[at] = measure(servers[at], pointRead(), millis / 8).micros;
    added.push_back(100 * (micros[1] / micros[0] - 1));
  }
  const double percent = median(added);
  fmt::print("\nLogin adds {:.1f}% to a find by _id (the median of {} pairs; the target is under {}%){}\n", percent,
             kPairs, kMostPercent, percent < kMostPercent ? "" : ": MISSED");
  return percent < kMostPercent;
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
    if (!options.servers.contains(contender.name)) continue;
    measureContender(contender, options, report);
    if (options.rows.contains("tls") && contender.kind != ServerKind::Echo)
      measureTls(contender, options.millis, report);
  }
  report.print();
  const Contender& mayfly = *std::ranges::find(options.contenders, ServerKind::Mayfly, &Contender::kind);
  const bool measuresLogin = options.rows.contains("login") && options.servers.contains(mayfly.name);
  return (!measuresLogin || isLoginCheap(mayfly, options.millis)) && report.meetsTargets() ? 0 : 1;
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
