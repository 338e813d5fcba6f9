// Settings as users are shown them. No result holds a secret. Pure functions.
#pragma once

#include "config/table.hpp"
#include "core/document.hpp"

namespace mayfly {

// mongod's word for it.
inline constexpr std::string_view kHiddenSecret = "<password>";

// As a flag would give it.
std::string shownValue(const Settings& settings, const Setting& setting);
// What stands for the value in the help, such as "PATH".
std::string placeholder(const Setting& setting);

// A configuration file with every setting, and its origin in a comment.
std::string printedSettings(const Settings& settings);
// What was given, under nested keys, as in `getCmdLineOpts`.
Document givenSettings(const Settings& settings);
// One sentence. Empty if nothing was ignored.
std::string ignoredNotice(const Settings& settings);
// The generated part of docs/settings.md.
std::string settingsReference();

}  // namespace mayfly
