// collMod, convertToCapped and validate.
#include "server/commands/call.hpp"

namespace mayfly {

Commands collectionChangeCommands() { return {}; }

}  // namespace mayfly
