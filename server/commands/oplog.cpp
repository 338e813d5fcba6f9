#include "server/commands/oplog.hpp"

#include "core/arguments.hpp"

namespace mayfly {

std::unique_ptr<Results> scanOplog(Node& /*node*/, QueryContext& /*context*/, DocView /*filter*/, bool /*newestFirst*/,
                                   bool /*tailing*/) {
  failUnsupported("local.oplog.rs");
}

}  // namespace mayfly
