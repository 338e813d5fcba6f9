#include "config/version.hpp"

namespace mayfly {

std::string_view mayflyVersion() { return MAYFLY_VERSION; }

}  // namespace mayfly
