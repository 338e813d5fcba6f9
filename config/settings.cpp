#include "config/settings.hpp"

#include <fmt/core.h>

#include <CLI/CLI.hpp>

#include "config/version.hpp"

namespace mayfly {
namespace {

struct Setting {
  std::string_view flag;
  std::string_view variable;
  std::variant<bool Settings::*, uint16_t Settings::*, uint32_t Settings::*, int32_t Settings::*, int64_t Settings::*,
               std::string Settings::*, std::vector<std::string> Settings::*>
      member;
  std::string_view help;
};

constexpr Setting kSettings[] = {
    {"port", "MAYFLY_PORT", &Settings::port, "Port to listen on; 0 picks a free one"},
    {"bind_ip", "MAYFLY_BIND_IP", &Settings::bindIp, "Addresses or host names to listen on, separated by commas"},
    {"bind_ip_all", "MAYFLY_BIND_IP_ALL", &Settings::bindIpAll, "Listen on every IPv4 and IPv6 address"},
    {"replSet", "MAYFLY_REPL_SET", &Settings::replSet, "Be a member of this replica set, and wait for replSetInitiate"},
    {"rs-seed", "MAYFLY_RS_SEED", &Settings::seeds,
     "Form the replica set from these members, as host:port separated by commas"},
    {"rs-priorities", "MAYFLY_RS_PRIORITIES", &Settings::priorities,
     "The seeds' priorities, in their order, separated by commas"},
    {"advertise", "MAYFLY_ADVERTISE", &Settings::advertise, "This member's host:port, as clients and peers reach it"},
    {"dbpath", "MAYFLY_DBPATH", &Settings::dbPath, "Keep a snapshot file in this folder, and load it at start"},
    {"dump-interval", "MAYFLY_DUMP_INTERVAL", &Settings::dumpIntervalSeconds,
     "Seconds between snapshot files; 0 writes one only on shutdown and on dumpNow"},
    {"standalone", "MAYFLY_STANDALONE", &Settings::standalone,
     "Present as a standalone server, for remapped container ports"},
    {"oplogSize", "MAYFLY_OPLOG_SIZE", &Settings::oplogSizeMegabytes,
     "Megabytes of history for change streams and snapshot reads"},
    {"max-memory", "MAYFLY_MAX_MEMORY", &Settings::maxMemoryBytes,
     "Memory limit, such as 256MB or 4GB; by default half of what the machine or cgroup has"},
    {"memory-warn", "MAYFLY_MEMORY_WARN", &Settings::memoryWarnPercent,
     "Percentage of the limit at which history shrinks and a warning is logged"},
    {"memory-reject", "MAYFLY_MEMORY_REJECT", &Settings::memoryRejectPercent,
     "Percentage of the limit at which writes that add data are refused"},
    {"memory-exempt", "MAYFLY_MEMORY_EXEMPT", &Settings::memoryExempt,
     "Collections (db.name) or databases whose small writes pass when memory is short, separated by commas"},
    {"maxConns", "MAYFLY_MAX_CONNS", &Settings::maxConnections, "Most connections open at once"},
    {"setParameter", "MAYFLY_SET_PARAMETER", &Settings::parameters,
     "Set a server parameter, as name=value; may be repeated"},
};

std::string folded(std::string_view name) {
  std::string letters;
  for (const unsigned char c : name) {
    if (c != '-' && c != '_') letters += static_cast<char>(std::tolower(c));
  }
  return letters;
}

// CLI11 can overlook case and '_' in a name, but not '-'.
std::string withTableSpelling(const std::string& argument) {
  if (!argument.starts_with("--")) return argument;
  const size_t nameEnd = std::min(argument.find('='), argument.size());
  for (const Setting& setting : kSettings) {
    if (folded(setting.flag) == folded(argument.substr(0, nameEnd)))
      return fmt::format("--{}{}", setting.flag, argument.substr(nameEnd));
  }
  return argument;
}

// Returns what is wrong, if anything.
std::string toBytes(std::string& size) {
  const auto bytes = parseByteSize(size);
  if (!bytes || *bytes < kLeastMemoryLimit)
    return fmt::format("'{}' is not a size of 1MB or more, such as 256MB", size);
  size = std::to_string(*bytes);
  return "";
}

void declare(CLI::App& app, const Setting& setting, Settings& settings) {
  const std::string flag = fmt::format("--{}", setting.flag);
  const std::string help(setting.help);
  const auto add = [&]<typename T>(T Settings::* member) {
    if constexpr (std::is_same_v<T, bool>) {
      return app.add_flag(flag, settings.*member, help);
    } else if constexpr (std::is_same_v<T, uint32_t>) {
      return app.add_option(flag, settings.*member, help)
          ->capture_default_str()
          ->check(CLI::Range(std::min(settings.*member, 1U), 1U << 30).description(""));
    } else if constexpr (std::is_same_v<T, int32_t>) {
      return app.add_option(flag, settings.*member, help)->capture_default_str()->check(CLI::Range(1, 100));
    } else if constexpr (std::is_same_v<T, int64_t>) {
      return app.add_option(flag, settings.*member, help)->type_name("SIZE")->transform(CLI::Validator(toBytes, ""));
    } else if constexpr (std::is_same_v<T, std::vector<std::string>>) {
      return app.add_option(flag, settings.*member, help)->allow_extra_args(false);
    } else {
      return app.add_option(flag, settings.*member, help)->capture_default_str();
    }
  };
  std::visit(add, setting.member)->envname(std::string(setting.variable));
}

}  // namespace

std::variant<Settings, int> readSettings(int argc, const char* const* argv) {
  Settings settings;
  settings.commandLine.assign(argv, argv + argc);
  CLI::App app("Mayfly: an in-memory server that speaks MongoDB's wire protocol", "mayfly");
  // Launchers look for mongod's first line.
  app.set_version_flag("--version", fmt::format("db version v{}\nMayfly {}", kMongoVersion, mayflyVersion()));
  for (const Setting& setting : kSettings) declare(app, setting, settings);
  app.get_option("--standalone")->excludes("--replSet");
  app.get_option("--rs-seed")->needs("--replSet");
  app.get_option("--rs-priorities")->needs("--rs-seed");
  app.get_option("--dump-interval")->needs("--dbpath");
  app.footer("`mayfly cluster --help` says how to start a whole replica set.");

  std::vector<std::string> reversed;
  for (int i = argc - 1; i > 0; --i) reversed.push_back(withTableSpelling(argv[i]));
  try {
    app.parse(reversed);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  return settings;
}

std::variant<ClusterSettings, int> readClusterSettings(const std::vector<std::string>& arguments,
                                                       std::string_view footer) {
  ClusterSettings cluster;
  CLI::App app(
      "Starts a replica set of child processes on free ports, and prints its URI. Any other flag goes to each "
      "member. With --port they take that port and the next ones, and with --dbpath a folder each within it.",
      "mayfly cluster");
  app.add_option("--members", cluster.members, "How many members")->capture_default_str()->check(CLI::Range(1, 7));
  app.add_flag("--json", cluster.json, "Print one line of JSON when ready, and one for each command");
  app.allow_extras()->footer(std::string(footer));
  try {
    app.parse(std::vector<std::string>(arguments.rbegin(), arguments.rend()));
    cluster.serverFlags = app.remaining();
    if (withoutSettings(cluster.serverFlags, {"rs-seed", "advertise"}) != cluster.serverFlags)
      throw CLI::ValidationError("mayfly cluster sets --rs-seed and --advertise itself");
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  std::vector<std::string>& flags = cluster.serverFlags;
  for (const auto& [flag, value] : {std::pair{"replSet", "mayfly"}, {"port", "0"}, {"rs-seed", "later"}}) {
    if (withoutSettings(flags, {flag}) == flags) flags.insert(flags.end(), {fmt::format("--{}", flag), value});
  }
  std::vector<const char*> words{"mayfly"};
  for (const std::string& flag : flags) words.push_back(flag.c_str());
  auto server = readSettings(static_cast<int>(words.size()), words.data());
  if (const int* exitCode = std::get_if<int>(&server)) return *exitCode;
  cluster.server = std::get<Settings>(std::move(server));
  // The default is a share of the machine, which the members have in common.
  if (cluster.server.maxMemoryBytes == defaultMemoryLimit() && withoutSettings(flags, {"max-memory"}) == flags)
    flags.insert(flags.end(), {"--max-memory", fmt::format("{}MB", (defaultMemoryLimit() / cluster.members) >> 20)});
  return cluster;
}

std::vector<std::string> withoutSettings(const std::vector<std::string>& arguments,
                                         std::initializer_list<std::string_view> flags) {
  std::vector<std::string> kept;
  for (size_t at = 0; at < arguments.size(); ++at) {
    const std::string& argument = arguments[at];
    const size_t equals = argument.find('=');
    const auto isNamed = [&](std::string_view flag) { return folded(flag) == folded(argument.substr(0, equals)); };
    if (!argument.starts_with("--") || std::ranges::none_of(flags, isNamed)) {
      kept.push_back(argument);
    } else if (equals == std::string::npos) {
      ++at;
    }
  }
  return kept;
}

}  // namespace mayfly
