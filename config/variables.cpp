// The MAYFLY_* variables of the environment.
#include <fmt/core.h>
#include <unistd.h>

#include "config/sources.hpp"
#include "config/values.hpp"

namespace mayfly {
namespace {

constexpr std::string_view kPrefix = "MAYFLY_";

// Other programs use the prefix too, so only what looks like a slip gets a warning.
void warnIfMisspelt(Settings& settings, std::string_view name) {
  constexpr size_t kSlip = 2;
  std::vector<std::string> names{"MAYFLY_CONFIG"};
  for (const Setting* setting : allSettings()) names.push_back(setting->variable());
  if (const NearestName nearest = nearestName(name, names); nearest.name != name && nearest.distance <= kSlip)
    settings.warnings.push_back(fmt::format("{} is no setting, and is ignored; {} is one", name, nearest.name));
}

}  // namespace

void applyVariables(Settings& settings) {
  for (char* const* each = environ; *each != nullptr; ++each) {
    const std::string_view variable = *each;
    const size_t equals = variable.find('=');
    if (!variable.starts_with(kPrefix) || equals == std::string_view::npos) continue;
    const std::string name(variable.substr(0, equals));
    const std::string value(variable.substr(equals + 1));
    // Kubernetes sets MAYFLY_PORT to tcp://ADDRESS:PORT wherever there is a service named mayfly.
    if (value.empty() || (name == "MAYFLY_PORT" && value.starts_with("tcp://"))) continue;
    if (const Setting* setting = findSetting(name.substr(kPrefix.size()))) {
      assign(settings, *setting, {value}, {Origin::Source::Variable, name});
    } else {
      warnIfMisspelt(settings, name);
    }
  }
}

}  // namespace mayfly
