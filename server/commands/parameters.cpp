// getParameter, setParameter and configureFailPoint.
#include "server/commands/call.hpp"
#include "server/logging/verbosity.hpp"
#include "server/security/directory_edit.hpp"

namespace mayfly {
namespace {

void getParameter(CommandCall& call) {
  const Value selector = call.body.first().value;
  Flag all{selector.isIdenticalTo("*")};
  Flag showDetails;
  std::optional<std::string_view> setAt;
  if (selector.isObject())
    readArguments("getParameter", selector.asDocument(),
                  {{"allParameters", all}, {"showDetails", showDetails}, {"setAt", setAt}});
  if (setAt) readChoice({"getParameter", "setAt"}, *setAt, {"startup", "runtime"});
  bool found = false;
  const auto offer = [&](std::string_view name, Value value, bool atRuntime, bool atStartup) {
    if ((!all && !call.body.has(name)) || (setAt && !(setAt == "runtime" ? atRuntime : atStartup))) return;
    found = true;
    if (!showDetails) return call.reply.add(name, value);
    call.reply.addObject(name, {{"value", value}, {"settableAtRuntime", atRuntime}, {"settableAtStartup", atStartup}});
  };
  offer("authSchemaVersion", kAuthSchemaVersion, false, false);
  offer("featureCompatibilityVersion", Document::of({{"version", "8.0"}}).view(), false, false);
  for (const Parameters::Row& row : Parameters::table())
    offer(row.name, call.node.parameters.get(row), !row.startupOnly, true);
  for (const std::string_view name : kLogParameters)
    offer(name, getLogParameter(call.node.log, name)[name], true, true);
  if (!found) fail(ErrorCode::InvalidOptions, "no option found to get");
}

void setParameter(CommandCall& call) {
  std::vector<std::pair<const Parameters::Row*, Value>> assignments;
  std::vector<LogChange> logChanges;
  Document firstWas;
  for (const auto& [name, value] : call.body) {
    if (name == "setParameter" || Envelope::hasField(name)) continue;
    if (isLogParameter(name)) {
      logChanges.push_back(LogChange::of(name, value));
      if (!firstWas) firstWas = getLogParameter(call.node.log, name);
      continue;
    }
    const Parameters::Row* row = Parameters::find(name);
    if (row == nullptr)
      fail(ErrorCode::InvalidOptions, "attempted to set unrecognized parameter [{}], use help:true to see options ",
           name);
    if (row->startupOnly) fail(ErrorCode::IllegalOperation, "not allowed to change [{}] at runtime", name);
    // Tried on a copy first, so that a bad value changes nothing.
    Parameters().set(*row, value);
    assignments.emplace_back(row, value);
    if (!firstWas) firstWas = Document::of({{name, call.node.parameters.get(*row)}});
  }
  if (!firstWas) fail(ErrorCode::InvalidOptions, "no option found to set, use help:true to see options ");
  call.reply.add("was", firstWas.view().first().value);
  for (const LogChange& change : logChanges) change.applyTo(call.node.log);
  for (const auto& [row, value] : assignments) call.node.parameters.set(*row, value);
}

void configureFailPoint(CommandCall& call) {
  std::string_view name;
  Value mode;
  DocView data;
  call.read({required("configureFailPoint", name), {"mode", mode}, {"data", data}});
  call.reply.add("count", call.node.failPoints.named(name).configure(mode, data));
}

constexpr Command kCommands[] = {
    {"configureFailPoint", configureFailPoint, kAnyone, kAdminOnly | kTestOnly | kStable},
    {"getParameter", getParameter, onCluster("getParameter"), kAdminOnly},
    {"setParameter", setParameter, onCluster("setParameter"), kAdminOnly | kAudited},
};

}  // namespace

Commands parameterCommands() { return kCommands; }

}  // namespace mayfly
