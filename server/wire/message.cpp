#include "server/wire/message.hpp"

#include <boost/crc.hpp>

#include "core/error.hpp"
#include "core/limits.hpp"
#include "core/validate.hpp"
#include "server/wire/preview.hpp"

namespace mayfly {
namespace {

enum class OpCode : uint16_t { Reply = 1, Query = 2004, Compressed = 2012, Message = 2013 };

constexpr uint32_t kChecksumPresent = 1U << 0;
constexpr uint32_t kMoreToCome = 1U << 1;
constexpr uint32_t kExhaustAllowed = 1U << 16;
// A receiver must understand any of these that is set.
constexpr uint32_t kRequiredFlags = 0xffff;
constexpr size_t kOpCodeOffset = 12;
constexpr size_t kMostSequences = 8;

[[noreturn]] void failProtocol(std::string_view fault) {
  fail(ErrorCode::ProtocolError, "malformed message: {}", fault);
}

template <typename T>
T take(std::string_view& rest) {
  if (rest.size() < sizeof(T)) failProtocol("it ends too early");
  const auto value = load<T>(rest.data());
  rest.remove_prefix(sizeof(T));
  return value;
}

std::string_view takeName(std::string_view& rest) {
  const size_t end = rest.find('\0');
  if (end == std::string_view::npos) failProtocol("a name is not terminated");
  const std::string_view name = rest.substr(0, end);
  rest.remove_prefix(end + 1);
  return name;
}

DocView takeDocument(std::string_view& rest) {
  const DocView document = validateDocument(rest);
  if (document.size() > kMaxCommandBytes) {
    fail(ErrorCode::BSONObjectTooLarge, "BSONObj size: {} is invalid. Size must be between 0 and {}(16MB)",
         document.size(), kMaxCommandBytes);
  }
  rest.remove_prefix(document.size());
  return document;
}

template <typename T>
void append(std::string& out, T value) {
  char bytes[sizeof value];
  store(bytes, value);
  out.append(bytes, sizeof bytes);
}

void appendHeader(std::string& out, size_t payloadBytes, int32_t id, int32_t responseTo, OpCode op) {
  append(out, static_cast<int32_t>(kHeaderBytes + payloadBytes));
  append(out, id);
  append(out, responseTo);
  append(out, static_cast<int32_t>(op));
}

uint32_t crc32c(std::string_view bytes) {
  boost::crc_optimal<32, 0x1EDC6F41, 0xFFFFFFFF, 0xFFFFFFFF, true, true> crc;
  crc.process_bytes(bytes.data(), bytes.size());
  return crc.checksum();
}

bool hasOpCode(std::string_view frame, OpCode op) {
  return load<int32_t>(frame.data() + kOpCodeOffset) == static_cast<int32_t>(op);
}

}  // namespace

std::optional<size_t> frameLength(const char* start) {
  const auto length = load<uint32_t>(start);
  if (length < kHeaderBytes || length > kMaxMessageBytes) return std::nullopt;
  return length;
}

std::optional<Preview> previewFrame(std::string_view start) {
  // The flags, the section's kind, the body's length and its first field's type come before that field's name.
  constexpr size_t kKindOffset = kHeaderBytes + 4;
  constexpr size_t kNameOffset = kKindOffset + 6;
  if (start.size() < kNameOffset || !hasOpCode(start, OpCode::Message)) return std::nullopt;
  const auto flags = load<uint32_t>(start.data() + kHeaderBytes);
  const std::string_view name = start[kKindOffset] == 0 ? start.substr(kNameOffset) : "";
  return Preview{{.requestId = load<int32_t>(start.data() + 4),
                  .hasChecksum = (flags & kChecksumPresent) != 0,
                  .expectsReply = (flags & kMoreToCome) == 0},
                 name.substr(0, name.find('\0'))};
}

Request::Request(std::string_view frame, Operation& operation, size_t mostBytes) {
  framing.requestId = load<int32_t>(frame.data() + 4);
  operation.tickBytes(frame.size());
  if (hasOpCode(frame, OpCode::Compressed)) {
    std::string_view rest = frame.substr(kHeaderBytes);
    const auto innerOpCode = take<int32_t>(rest);
    const auto size = take<uint32_t>(rest);
    framing.compressor = compressorWithId(take<uint8_t>(rest));
    if (!framing.compressor) failProtocol("unknown compressor");
    if (size > mostBytes - kHeaderBytes) failProtocol("it would be too large once decompressed");
    operation.tickBytes(size);
    // The original frame, header and all, since a checksum covers that.
    inflated_.assign(frame.substr(0, kHeaderBytes)).resize(kHeaderBytes + size);
    store(inflated_.data(), static_cast<int32_t>(inflated_.size()));
    store(inflated_.data() + kOpCodeOffset, innerOpCode);
    if (!decompress(*framing.compressor, rest, {inflated_.data() + kHeaderBytes, size}))
      failProtocol("it does not decompress to the size it states");
    frame = inflated_;
  }
  readEnvelope(frame);
}

void Request::readEnvelope(std::string_view frame) {
  payload_ = frame.substr(kHeaderBytes);
  framing.isLegacyQuery = hasOpCode(frame, OpCode::Query);
  if (!framing.isLegacyQuery && !hasOpCode(frame, OpCode::Message)) failProtocol("unsupported opcode");
  const auto flags = take<uint32_t>(payload_);
  if (framing.isLegacyQuery) return;
  if ((flags & kRequiredFlags & ~(kChecksumPresent | kMoreToCome)) != 0) failProtocol("unknown required flag");
  framing.hasChecksum = (flags & kChecksumPresent) != 0;
  framing.expectsReply = (flags & kMoreToCome) == 0;
  framing.allowsExhaust = (flags & kExhaustAllowed) != 0;
  if (!framing.hasChecksum) return;
  if (payload_.size() < sizeof(uint32_t)) failProtocol("it has no room for its checksum");
  payload_.remove_suffix(sizeof(uint32_t));
  frame.remove_suffix(sizeof(uint32_t));
  if (crc32c(frame) != load<uint32_t>(frame.data() + frame.size()))
    fail(ErrorCode::ChecksumMismatch, "OP_MSG checksum does not match contents");
}

void Request::readDocuments() { framing.isLegacyQuery ? readLegacyQuery() : readSections(); }

void Request::readSections() {
  bool hasBody = false;
  for (std::string_view rest = payload_; !rest.empty();) {
    const auto kind = take<uint8_t>(rest);
    if (kind == 0) {
      if (std::exchange(hasBody, true)) fail(ErrorCode{40430}, "Multiple body sections in message");
      body = takeDocument(rest);
      continue;
    }
    if (kind != 1) fail(ErrorCode{40432}, "Unknown section kind {}", kind);
    const size_t size = size_t{take<uint32_t>(rest)} - sizeof(uint32_t);
    if (size > rest.size() || sequences.size() == kMostSequences) failProtocol("a document sequence does not fit");
    std::string_view section = rest.substr(0, size);
    rest.remove_prefix(size);
    const std::string_view name = takeName(section);
    for (const DocumentSequence& other : sequences) {
      if (other.name == name) fail(ErrorCode{40431}, "Duplicate document sequence: {}", name);
    }
    sequences.push_back({name});
    while (!section.empty()) sequences.back().documents.push_back(takeDocument(section));
  }
  if (!hasBody) fail(ErrorCode{40587}, "OP_MSG messages must have a body");
  for (const DocumentSequence& sequence : sequences) {
    if (body.has(sequence.name))
      fail(ErrorCode{40433}, "Duplicate field between body and document sequence {}", sequence.name);
  }
}

void Request::readLegacyQuery() {
  constexpr std::string_view kCommands = ".$cmd";
  std::string_view rest = payload_;
  const std::string_view ns = takeName(rest);
  take<int64_t>(rest);  // numberToSkip and numberToReturn
  body = takeDocument(rest);
  if (!ns.ends_with(kCommands))
    fail(ErrorCode{5739101}, "OP_QUERY is no longer supported. The client driver may require an upgrade.");
  legacyDatabase = ns.substr(0, ns.size() - kCommands.size());
  const Field first = body.first();
  if ((first.name == "$query" || first.name == "query") && first.value.isObject()) body = first.value.asDocument();
}

void frameReply(const Framing& request, int32_t replyId, bool moreToCome, DocView reply, ReplyFrame& out) {
  const OpCode op = request.isLegacyQuery ? OpCode::Reply : OpCode::Message;
  std::string& head = out.head;
  head.clear();
  appendHeader(head, 0, replyId, request.requestId, op);
  if (request.isLegacyQuery) {
    head.append(16, '\0');  // flags, cursor id and starting position
    append(head, int32_t{1});
  } else {
    append(head, (moreToCome ? kMoreToCome : 0) | (request.hasChecksum ? kChecksumPresent : 0));
    head += '\0';  // a body section
  }
  store(head.data(), static_cast<int32_t>(head.size() + reply.size() + (request.hasChecksum ? sizeof(uint32_t) : 0)));
  out.body = reply.bytes();
  if (!request.hasChecksum && !request.compressor) return;

  head += std::exchange(out.body, {});
  if (request.hasChecksum) append(head, crc32c(head));
  if (!request.compressor) return;
  const size_t plainBytes = head.size() - kHeaderBytes;
  const std::string packed = compress(*request.compressor, std::string_view(head).substr(kHeaderBytes));
  head.clear();
  appendHeader(head, 9 + packed.size(), replyId, request.requestId, OpCode::Compressed);
  append(head, static_cast<int32_t>(op));
  append(head, static_cast<int32_t>(plainBytes));
  append(head, *request.compressor);
  head += packed;
}

}  // namespace mayfly
