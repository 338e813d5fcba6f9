// The keys by which members prove themselves to each other. They log in with SCRAM-SHA-256, the key being the password.
#pragma once

#include "auth/credentials.hpp"

namespace mayfly {

// One key, or a YAML list of two while one replaces the other. White space does not count.
// Throws BadValue with a message that does not show the key.
std::vector<Credential> parseKeyFile(std::string_view text);

// A key that nobody else has, for a process that has only itself to log in to.
Credential makeUnsharedKey();

}  // namespace mayfly
