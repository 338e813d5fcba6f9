#include "server/logging/verbosity.hpp"

#include <algorithm>

#include "config/settings.hpp"
#include "config/values.hpp"
#include "config/yaml.hpp"
#include "core/builder.hpp"
#include "core/error.hpp"
#include "core/text.hpp"
#include "server/state/parameters.hpp"

namespace mayfly {
namespace {

constexpr std::string_view kByComponent = "logComponentVerbosity";

// In the order of LogTopic.
constexpr std::string_view kComponents[kLogTopics] = {"",
                                                      "accessControl",
                                                      "command",
                                                      "network",
                                                      "query",
                                                      "replication",
                                                      "replication.election",
                                                      "replication.initialSync",
                                                      "storage"};

// mongod has these too, and Mayfly no lines for them or their parts.
constexpr std::string_view kSilentComponents =
    "assert,control,executor,ftdc,geo,globalIndex,index,network.asio,network.bridge,network.connectionPool,"
    "processHealth,query.ce,query.optimizer,query.rejected,queryStats,replication.heartbeats,replication.rollback,"
    "resourceConsumption,sharding,storage.journal,storage.magicRestore,storage.recovery,storage.wt,streams,"
    "tenantMigration,test,transaction,write";

int levelOf(std::string_view name, Value value, int lowest) {
  const int64_t level = value.isNumber() ? value.toInt64() : static_cast<int64_t>(value.isTruthy());
  if (!value.isBoolOrNumber() || level < lowest)
    fail(ErrorCode::BadValue, "Invalid value for {}: {}", name, describe(value));
  return static_cast<int>(std::min<int64_t>(level, Log::kMostVerbose));
}

// `path` is a component's, and may end in "verbosity".
void addLevels(LogChange& change, const std::string& path, Value value) {
  constexpr std::string_view kLeaf = ".verbosity";
  const bool isLeaf = ("." + path).ends_with(kLeaf);
  const std::string component =
      path.substr(0, isLeaf ? path.size() - std::min(path.size(), kLeaf.size()) : path.size());
  const auto* known = std::ranges::find(kComponents, component);
  const auto covers = [&](const std::string& silent) { return (component + ".").starts_with(silent + "."); };
  if (known == std::end(kComponents) && std::ranges::none_of(splitList(kSilentComponents), covers))
    fail(ErrorCode::BadValue, "Invalid component name {}", inQuotes(component));
  if (value.isObject() && !isLeaf) {
    for (const auto& [name, inner] : value.asDocument())
      addLevels(change, fmt::format("{}{}{}", path, path.empty() ? "" : ".", name), inner);
    return;
  }
  const int level = levelOf(path, value, Log::kInherited);
  if (known != std::end(kComponents)) change.levels.emplace_back(LogTopic(known - kComponents), level);
}

void addComponent(Builder& out, const Log& log, std::string_view path) {
  out.add("verbosity", log.verbosity(LogTopic(std::ranges::find(kComponents, path) - kComponents)));
  for (const std::string_view part : kComponents) {
    const size_t dot = part.rfind('.');
    if (!part.empty() && part.substr(0, dot == std::string_view::npos ? 0 : dot) == path)
      out.addObject(part.substr(dot + 1), [&] { addComponent(out, log, part); });
  }
}

}  // namespace

bool isLogParameter(std::string_view name) {
  return std::ranges::count(kLogParameters, name) > 0 || name.starts_with(fmt::format("{}.", kByComponent));
}

Document getLogParameter(const Log& log, std::string_view name) {
  Builder out;
  if (name == "quiet") {
    out.add(name, log.isQuiet());
  } else if (name == "logLevel") {
    out.add(name, log.verbosity(LogTopic::General));
  } else {
    out.addObject(name, [&] { addComponent(out, log, ""); });
  }
  return Document(out.finish());
}

LogChange LogChange::of(std::string_view name, Value value) {
  if (name == "quiet") return {.isQuiet = levelOf(name, value, 0) != 0};
  if (name == "logLevel") return {.levels = {{LogTopic::General, levelOf(name, value, 0)}}};
  if (name == kByComponent && !value.isObject())
    fail(ErrorCode::TypeMismatch, "{} must be an object, not {}", name, describe(value));
  LogChange change;
  addLevels(change, std::string(name.substr(std::min(name.size(), kByComponent.size() + 1))), value);
  return change;
}

LogChange LogChange::ofText(std::string_view name, const std::string& text) {
  if (name != kByComponent) return of(name, parameterValueOf(text));
  // YAML reads it, given a space after each colon.
  std::string spaced;
  for (const char c : text) spaced += c == ':' ? std::string(": ") : std::string(1, c);
  LogChange change;
  for (const YamlEntry& entry : flattenYaml(spaced, name))
    addLevels(change, entry.key, entry.words.size() == 1 ? parameterValueOf(entry.words.front()) : Value::null());
  return change;
}

void LogChange::applyTo(const Log& log) const {
  for (const auto& [topic, level] : levels) log.setVerbosity(topic, level);
  if (isQuiet) log.setQuiet(*isQuiet);
}

}  // namespace mayfly
