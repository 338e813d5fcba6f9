#include "server/commands/other_members.hpp"

namespace mayfly {

std::vector<MemberReply> askOtherMembers(CommandCall& /*call*/, const Document& /*command*/) { return {}; }

}  // namespace mayfly
