#include "changestream/resume_token.hpp"

#include <algorithm>

#include "core/text.hpp"

namespace mayfly {
namespace {

// It comes last, so that tokens of different formats still sort by time.
constexpr char kFormatVersion = 1;
constexpr size_t kTokenBytes = 4 * sizeof(uint64_t) + 1;
// The fourth word names the event within its entry. Its low 16 bits are the fragment.
constexpr int kOperationShift = 32;
constexpr int kPartShift = 24;
constexpr uint64_t kInvalidateBit = 1U << 17;
constexpr uint64_t kLockReleaseBit = 1U << 16;

}  // namespace

ResumeToken ResumeToken::parse(DocView token) {
  const Value data = token["_data"];
  if (!data.isString())
    fail(ErrorCode{40647}, "Bad resume token: _data is missing or is not a string: {}", describe(token));
  if (const Value bits = token["_typeBits"]; !bits.isMissing() && !bits.is(Type::Binary)) {
    fail(ErrorCode{40648}, "Bad resume token: _typeBits of wrong type: {}", describe(token));
  }
  const auto bytes = fromHex(data.asString());
  if (!bytes) fail(ErrorCode::FailedToParse, "resume token string was not a valid hex string");
  if (bytes->empty()) fail(ErrorCode{40649}, "invalid empty resume token");
  if (bytes->size() < sizeof(Timestamp)) fail(ErrorCode{50811}, "resume token is too short to hold a time");
  if (bytes->size() != kTokenBytes || bytes->back() != kFormatVersion) failHistoryLost();
  const auto word = [&](size_t at) { return loadBigEndian(bytes->data() + at * sizeof(uint64_t)); };
  const uint64_t event = word(3);
  return {.position = {static_cast<int64_t>(word(1)), word(2), Timestamp::fromBits(word(0))},
          .operation = static_cast<uint32_t>(event >> kOperationShift),
          .part = static_cast<uint8_t>(event >> kPartShift),
          .isInvalidate = (event & kInvalidateBit) != 0,
          .isLockRelease = (event & kLockReleaseBit) != 0,
          .fragment = static_cast<uint16_t>(event)};
}

std::string ResumeToken::text() const {
  std::string bytes;
  appendBigEndian(bytes, position.timestamp.bits());
  appendBigEndian(bytes, static_cast<uint64_t>(position.term));
  appendBigEndian(bytes, position.index);
  appendBigEndian(bytes, uint64_t{operation} << kOperationShift | uint64_t{part} << kPartShift |
                             (isInvalidate ? kInvalidateBit : 0) | (isLockRelease ? kLockReleaseBit : 0) | fragment);
  return toHex(bytes + kFormatVersion);
}

void failHistoryLost() {
  // Morphium gives up a token only when it reads this text.
  fail(ErrorCode::ChangeStreamHistoryLost,
       "Resume of change stream was not possible, as the resume point may no longer be in the oplog.");
}

}  // namespace mayfly
