// What the first bytes of a plain OP_MSG tell, before the rest has arrived. A pure function.
#pragma once

#include "server/wire/message.hpp"

namespace mayfly {

struct Preview {
  Framing framing;
  // Empty unless the body comes first.
  std::string_view command;
};

// Nothing for a frame of another kind.
std::optional<Preview> previewFrame(std::string_view start);

}  // namespace mayfly
