// Keeping passwords, proofs and keys out of what shows a command. A pure function.
#pragma once

#include "core/document.hpp"

namespace mayfly {

// The command with "xxx" for its secrets. Null if it is of a kind that has none.
Document withoutSecrets(DocView command);

}  // namespace mayfly
