#include "server/wire/message.hpp"

#include <boost/crc.hpp>

#include "core/error.hpp"
#include "core/limits.hpp"
#include "core/validate.hpp"
#include "server/wire/preview.hpp"

namespace mayfly {
namespace {

// Copying this much costs less than having the kernel gather two buffers.
constexpr size_t kLargestCopiedBody = 2048;

constexpr uint32_t kChecksumPresent = 1U << 0;
constexpr uint32_t kMoreToCome = 1U << 1;
constexpr uint32_t kExhaustAllowed = 1U << 16;
// A receiver must understand any of these that is set.
constexpr uint32_t kRequiredFlags = 0xffff;
constexpr size_t kMostSequences = 2;

// What follows the header of an OP_REPLY, and of an OP_COMPRESSED.
struct [[gnu::packed]] LegacyReplyFields {
  uint32_t flags = 0;
  int64_t cursorId = 0;
  int32_t startingFrom = 0;
  int32_t documents = 1;
};
struct [[gnu::packed]] CompressedFields {
  OpCode opCode;
  uint32_t plainBytes;
  Compressor compressor;
};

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

FrameHeader headerFor(size_t payloadBytes, int32_t id, int32_t responseTo, OpCode opCode) {
  return {static_cast<uint32_t>(kHeaderBytes + payloadBytes), id, responseTo, opCode};
}

uint32_t crc32c(std::string_view bytes) {
  boost::crc_optimal<32, 0x1EDC6F41, 0xFFFFFFFF, 0xFFFFFFFF, true, true> crc;
  crc.process_bytes(bytes.data(), bytes.size());
  return crc.checksum();
}

OpCode opCodeOf(std::string_view frame) { return load<FrameHeader>(frame.data()).opCode; }

}  // namespace

bool mayBeRequest(std::string_view start) {
  if (start.size() < kHeaderBytes) return true;
  const OpCode opCode = opCodeOf(start);
  return opCode == OpCode::Message || opCode == OpCode::Query || opCode == OpCode::Compressed;
}

std::optional<Preview> previewFrame(std::string_view start) {
  // The body's length and its first field's type come before that field's name.
  constexpr size_t kNameOffset = sizeof(MessageHead) + 5;
  if (start.size() < kNameOffset || opCodeOf(start) != OpCode::Message) return std::nullopt;
  const auto head = load<MessageHead>(start.data());
  const std::string_view name = head.sectionKind == 0 ? start.substr(kNameOffset) : "";
  return Preview{{.requestId = head.header.requestId,
                  .hasChecksum = (head.flags & kChecksumPresent) != 0,
                  .expectsReply = (head.flags & kMoreToCome) == 0},
                 name.substr(0, name.find('\0'))};
}

Request::Request(std::string_view frame, Operation& operation, size_t mostBytes) {
  framing.requestId = load<FrameHeader>(frame.data()).requestId;
  operation.tickBytes(frame.size());
  if (opCodeOf(frame) == OpCode::Compressed) inflate(frame, operation, mostBytes);
  readEnvelope(framing.compressor ? inflated : frame);
}

void Request::inflate(std::string_view frame, Operation& operation, size_t mostBytes) {
  std::string_view rest = frame.substr(kHeaderBytes);
  const auto fields = take<CompressedFields>(rest);
  const size_t size = fields.plainBytes;
  framing.compressor = compressorWithId(static_cast<uint8_t>(fields.compressor));
  if (!framing.compressor) failProtocol("unknown compressor");
  if (size > mostBytes - kHeaderBytes) failProtocol("it would be too large once decompressed");
  operation.tickBytes(size);
  // Not filled with zeros, so a size that is only claimed touches no memory.
  inflatedBytes_ = std::make_unique_for_overwrite<char[]>(kHeaderBytes + size);
  inflated = {inflatedBytes_.get(), kHeaderBytes + size};
  // A checksum covers the original header too.
  store(inflatedBytes_.get(),
        headerFor(size, framing.requestId, load<FrameHeader>(frame.data()).responseTo, fields.opCode));
  if (!decompress(*framing.compressor, rest, {inflatedBytes_.get() + kHeaderBytes, size}))
    failProtocol("it does not decompress to the size it states");
}

void Request::readEnvelope(std::string_view frame) {
  payload_ = frame.substr(kHeaderBytes);
  framing.isLegacyQuery = opCodeOf(frame) == OpCode::Query;
  if (!framing.isLegacyQuery && opCodeOf(frame) != OpCode::Message) failProtocol("unsupported opcode");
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
    if (sequences.size() == kMostSequences)
      fail(ErrorCode::TooManyDocumentSequences, "A message has at most {} document sequences", kMostSequences);
    if (size > rest.size()) failProtocol("a document sequence does not fit");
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
  std::string& head = out.head;
  head.clear();
  if (request.isLegacyQuery) {
    append(head, headerFor(sizeof(LegacyReplyFields) + reply.size(), replyId, request.requestId, OpCode::Reply));
    append(head, LegacyReplyFields());
  } else {
    append(head, messageHead(reply.size() + (request.hasChecksum ? sizeof(uint32_t) : 0), replyId, request.requestId,
                             (moreToCome ? kMoreToCome : 0) | (request.hasChecksum ? kChecksumPresent : 0)));
  }
  out.body = reply.bytes();
  if (!request.hasChecksum && !request.compressor && out.body.size() > kLargestCopiedBody) return;

  head += std::exchange(out.body, {});
  if (request.hasChecksum) append(head, crc32c(head));
  if (!request.compressor) return;
  const CompressedFields fields{opCodeOf(head), static_cast<uint32_t>(head.size() - kHeaderBytes), *request.compressor};
  const std::string packed = compress(*request.compressor, std::string_view(head).substr(kHeaderBytes));
  head.clear();
  append(head, headerFor(sizeof fields + packed.size(), replyId, request.requestId, OpCode::Compressed));
  append(head, fields);
  head += packed;
}

}  // namespace mayfly
