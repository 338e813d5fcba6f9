// The three places that settings come from. Each function overrides what `settings` holds, and throws SettingsError.
#pragma once

#include "config/settings.hpp"

namespace mayfly {

void applyFile(Settings& settings, const std::string& path);
void applyVariables(Settings& settings);

// Thrown once the help, the version or what is wrong with the flags has been printed.
struct Exit {
  int code;
};

// All three, for the program's arguments with its name first. Looks for no contradictions. May throw Exit.
Settings gatherSettings(const std::vector<std::string>& arguments);

// Fills in what one setting implies for another, and throws for a contradiction.
void reconcile(Settings& settings);

}  // namespace mayfly
