#include "server/conversation.hpp"

#include "server/commands/admission.hpp"
#include "server/commands/gate.hpp"
#include "server/commands/replies.hpp"
#include "server/node.hpp"
#include "server/security/audit.hpp"
#include "server/security/security.hpp"
#include "server/wire/preview.hpp"

namespace mayfly {
namespace {

constexpr size_t kLargestIdleReply = size_t{64} * 1024;

}  // namespace

Conversation::Conversation(Node& node, Endpoints endpoints, Runner& runner)
    : node_(node), runner_(runner), client_(node.clients, std::move(endpoints)) {
  node_.log.debug(1, LogTopic::Network, "Connection accepted", {{"remote", client_.endpoints().remote}});
}

Conversation::~Conversation() {
  node_.log.debug(1, LogTopic::Network, "Connection ended", {{"remote", client_.endpoints().remote}});
}

bool Conversation::isStranger() const { return node_.security.isEnforced() && !client_.user(); }

size_t Conversation::largestFrame() const {
  const int64_t beforeLogin = std::min<int64_t>(node_.parameters.preAuthMaximumMessageSizeBytes, kMaxMessageBytes);
  return static_cast<size_t>(isStranger() ? beforeLogin : kMaxMessageBytes);
}

void Conversation::noteRefusal(std::string_view cause) {
  node_.log.warn(LogTopic::Network, "Refused a connection", {{"remote", client_.endpoints().remote}, {"cause", cause}});
  if (node_.audit != nullptr)
    node_.audit->record(&client_, "refuseConnection", Document::of({{"cause", cause}}).view(), ErrorCode::Unauthorized);
}

template <typename Work>
Conversation::Next Conversation::guarded(Work&& work) {
  try {
    Operation operation(runner_);
    return finish(work(operation));
  } catch (const HangUp&) {
    return Next::Close;
  } catch (const std::exception& error) {
    node_.log.warn(
        fmt::format("Closing connection {} from {}: {}", client_.id(), client_.endpoints().remote, error.what()));
    return Next::Close;
  }
}

Conversation::Next Conversation::answer(std::string_view frame) {
  node_.counters.requests.add();
  node_.counters.bytesIn.add(frame.size());
  return guarded([&](Operation& operation) {
    Request request(frame, operation, largestFrame());
    framing_ = request.framing;
    // Only now is it known whether a refusal may be sent. Nothing has suspended since the frame was decompressed, so
    // a thread holds at most one that has not been let in.
    if (framing_.compressor &&
        lacksMemoryFor(previewFrame(request.inflated).value_or(Preview()).command, request.inflated.size()))
      return Document();
    try {
      request.readDocuments();
    } catch (const Error& error) {
      // Without a reply to carry the error, closing is the only way to tell the client. mongod closes for one error
      // in any case.
      if (!framing_.expectsReply || error.code() == ErrorCode::TooManyDocumentSequences) throw;
      addCommandError(body_, error);
      return Document();
    }
    return runCommand(node_, client_, operation, {request.body, request.sequences, framing_, request.legacyDatabase},
                      body_);
  });
}

bool Conversation::shedsFrame(std::string_view start, size_t bufferBytes) {
  const auto preview = previewFrame(start);
  if (!preview || !lacksMemoryFor(preview->command, bufferBytes)) return false;
  framing_ = preview->framing;
  finish({});
  return true;
}

bool Conversation::lacksMemoryFor(std::string_view command, size_t bufferBytes) {
  if (admitBuffer(node_, command, bufferBytes)) return false;
  node_.memory.countRefusal();
  addCommandError(body_, {ErrorCode::ExceededMemoryLimit, "the server is short of memory for a request of this size"});
  addOverloadLabels(body_);
  return true;
}

Conversation::Next Conversation::continueStream() {
  const Document command = std::move(streamCommand_);
  return guarded([&](Operation& operation) {
    return runCommand(node_, client_, operation, {command.view(), {}, framing_}, body_);
  });
}

Conversation::Next Conversation::finish(Document streamCommand) {
  if (!framing_.expectsReply) return Next::AwaitRequest;
  const auto replyId = static_cast<int32_t>(++lastReplyId_ & 0x7fffffff);
  frameReply(framing_, replyId, static_cast<bool>(streamCommand), body_.finish(), frame_);
  node_.counters.bytesOut.add(frame_.head.size() + frame_.body.size());
  // Each further reply of a stream answers the one before it.
  framing_.requestId = replyId;
  streamCommand_ = std::move(streamCommand);
  if (client_.peerName) return Next::HandOver;
  return streamCommand_ ? Next::ContinueStream : Next::AwaitRequest;
}

void Conversation::handOver(int socket, std::shared_ptr<TlsSession> tls) {
  node_.replica.adopt(socket, std::move(tls), client_.peerName.value());
}

void Conversation::releaseReply() {
  body_.capacity() > kLargestIdleReply ? body_.reset() : body_.clear();
  frame_.head.clear();
  if (frame_.head.capacity() > kLargestIdleReply) frame_.head.shrink_to_fit();
}

}  // namespace mayfly
