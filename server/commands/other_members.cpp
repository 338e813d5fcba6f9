#include "server/commands/other_members.hpp"

#include "server/commands/call.hpp"

namespace mayfly {

std::vector<MemberReply> askOtherMembers(CommandCall& call, const Document& command) {
  constexpr int64_t kTimeoutMillis = 1000;
  const auto view = call.node.replica.view();
  std::vector<std::string> others = view->config ? view->config->hosts() : std::vector<std::string>();
  std::erase(others, view->self);
  std::vector<Answer> answers = call.node.replica.ask(call.operation, others, command, kTimeoutMillis);
  std::vector<MemberReply> replies;
  replies.reserve(others.size());
  for (size_t at = 0; at < others.size(); ++at) replies.push_back({others[at], std::move(answers[at].reply)});
  return replies;
}

}  // namespace mayfly
