#include "core/key_encoding.hpp"

#include <cmath>
#include <limits>

#include "core/arena.hpp"
#include "core/collator.hpp"
#include "core/compare.hpp"

namespace mayfly {
namespace {

// Ends a string, an object or an array; lower than any tag or escaped character.
constexpr char kEnd = 0;
constexpr char kEscape = 1;
constexpr int kFirstTag = 10;
constexpr uint64_t kSignBit = uint64_t{1} << 63;
constexpr size_t kRemainderBytes = 24;

char tagOf(Value value) { return static_cast<char>(kFirstTag + static_cast<int>(rankOf(value))); }

void flipFrom(std::string& out, size_t start) {
  for (size_t at = start; at < out.size(); ++at) out[at] = static_cast<char>(~out[at]);
}

void appendText(std::string& out, std::string_view text) {
  size_t plain = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] != kEnd && text[at] != kEscape) continue;
    out.append(text.substr(plain, at - plain));
    out += kEscape;
    out += static_cast<char>(text[at] + 1);
    plain = at + 1;
  }
  out.append(text.substr(plain));
  out += kEnd;
}

void appendDouble(std::string& out, double value) {
  // Adding zero turns -0.0 into 0.0.
  const auto bits = std::bit_cast<uint64_t>(value + 0.0);
  if (std::isnan(value)) {
    appendBigEndian(out, 0);
  } else {
    appendBigEndian(out, (bits & kSignBit) != 0 ? ~bits : bits | kSignBit);
  }
}

// Orders the numbers that lie between the same two doubles, and so have the same sign.
void appendRemainder(std::string& out, Decimal value) {
  constexpr __uint128_t kLowest34Digits = __uint128_t{1'000'000'000'000'000'000} * 1'000'000'000'000'000;
  __uint128_t coefficient = value.coefficient();
  int64_t exponent = value.exponent();
  for (; coefficient < kLowest34Digits; coefficient *= 10) --exponent;
  const size_t start = out.size();
  appendBigEndian(out, static_cast<uint64_t>(exponent) ^ kSignBit);
  appendBigEndian(out, static_cast<uint64_t>(coefficient >> 64));
  appendBigEndian(out, static_cast<uint64_t>(coefficient));
  if (value.isNegative()) flipFrom(out, start);
}

// The highest double that is not above the number, then whether a remainder follows.
void appendNumber(std::string& out, Value number) {
  const double nearest = number.toDouble();
  const bool isPlain = number.is(Type::Double) || (number.isInteger() && std::abs(nearest) < 0x1p53);
  const int excess = isPlain ? 0 : compareValues(nearest, number);
  appendDouble(out, excess > 0 ? std::nextafter(nearest, -std::numeric_limits<double>::infinity()) : nearest);
  out += static_cast<char>(excess != 0);
  if (excess != 0) appendRemainder(out, number.toDecimal());
}

void appendAscending(std::string& out, Value value, const Collator* collator) {
  out += tagOf(value);
  switch (rankOf(value)) {
    case Rank::Number: appendNumber(out, value); break;
    case Rank::String:
      if (collator != nullptr) {
        appendText(out, collator->sortKey(value.asString()));
        break;
      }
      [[fallthrough]];
    case Rank::Regex:
    case Rank::Code: appendText(out, value.bytes()); break;
    case Rank::Object:
    case Rank::Array:
      for (const Field& field : value.asDocument()) {
        if (value.isObject()) {
          out += tagOf(field.value);
          appendText(out, field.name);
        }
        appendAscending(out, field.value, collator);
      }
      out += kEnd;
      break;
    case Rank::Binary:
    case Rank::DbPointer: {
      char header[5];
      store(header, __builtin_bswap32(static_cast<uint32_t>(value.bytes().size())));
      store(header + 4, value.binarySubtype());
      out.append(header, sizeof header).append(value.bytes());
      break;
    }
    case Rank::ObjectId: out += value.bytes(); break;
    case Rank::Bool: out += static_cast<char>(value.asBool()); break;
    case Rank::Date: appendBigEndian(out, static_cast<uint64_t>(value.asDate().millis) ^ kSignBit); break;
    case Rank::Timestamp: appendBigEndian(out, value.asTimestamp().bits()); break;
    case Rank::CodeWithScope:
      appendText(out, ScopedCode(value).code);
      appendAscending(out, ScopedCode(value).scope, nullptr);
      break;
    default: break;
  }
}

Value decodeNumber(std::string_view body, Type type) {
  const uint64_t bits = loadBigEndian(body.data());
  const bool hasRemainder = body[sizeof bits] != 0;
  if (bits == 0 || hasRemainder) return {};
  const auto number = std::bit_cast<double>((bits & kSignBit) != 0 ? bits ^ kSignBit : ~bits);
  if (type == Type::Double) return number;
  return type == Type::Int32 ? Value(static_cast<int32_t>(number)) : Value(static_cast<int64_t>(number));
}

class KeySkipper {
 public:
  KeySkipper(std::string_view key, bool descending) : key_(key), mask_(descending ? 0xff : 0) {}

  size_t skipValue() {
    const auto rank = static_cast<Rank>(next() - kFirstTag);
    switch (rank) {
      case Rank::Number:
        at_ += 8;
        if (next() != 0) at_ += kRemainderBytes;
        break;
      case Rank::String:
      case Rank::Regex:
      case Rank::Code: skipText(); break;
      case Rank::Object:
      case Rank::Array:
        while (peek() != kEnd) {
          if (rank == Rank::Object) skipText();  // the tag and the name
          skipValue();
        }
        ++at_;
        break;
      case Rank::Binary:
      case Rank::DbPointer: {
        size_t size = 0;
        for (int i = 0; i < 4; ++i) size = size << 8 | next();
        at_ += size + 1;
        break;
      }
      case Rank::ObjectId: at_ += sizeof(ObjectId); break;
      case Rank::Bool: ++at_; break;
      case Rank::Date:
      case Rank::Timestamp: at_ += 8; break;
      case Rank::CodeWithScope:
        skipText();
        skipValue();
        break;
      default: break;
    }
    return at_;
  }

 private:
  uint8_t peek() const { return static_cast<uint8_t>(key_[at_]) ^ mask_; }
  uint8_t next() { return static_cast<uint8_t>(key_[at_++]) ^ mask_; }
  void skipText() { at_ = key_.find(static_cast<char>(kEnd ^ mask_), at_) + 1; }

  std::string_view key_;
  uint8_t mask_;
  size_t at_ = 0;
};

}  // namespace

void appendKey(std::string& out, Value value, const Collator* collator, bool descending) {
  const size_t start = out.size();
  appendAscending(out, value, collator);
  if (descending) flipFrom(out, start);
}

size_t encodedKeyLength(std::string_view key, bool descending) { return KeySkipper(key, descending).skipValue(); }

Value decodeKey(std::string_view encoded, bool descending, Type numberType, Arena& arena) {
  char* plain = arena.allocate(encoded.size());
  for (size_t at = 0; at < encoded.size(); ++at) plain[at] = descending ? static_cast<char>(~encoded[at]) : encoded[at];
  const std::string_view body(plain + 1, encoded.size() - 1);
  switch (static_cast<Rank>(*plain - kFirstTag)) {
    case Rank::Null: return Value::null();
    case Rank::Number: return decodeNumber(body, numberType);
    case Rank::String: return body.find(kEscape) == std::string_view::npos ? body.substr(0, body.size() - 1) : Value();
    case Rank::Binary: return {Type::Binary, body.substr(5), static_cast<uint8_t>(body[4])};
    case Rank::ObjectId: return {Type::ObjectId, body};
    case Rank::Bool: return body.front() != 0;
    case Rank::Date: return Date{static_cast<int64_t>(loadBigEndian(body.data()) ^ kSignBit)};
    case Rank::Timestamp: return Timestamp::fromBits(loadBigEndian(body.data()));
    default: return {};
  }
}

void advancePastPrefix(std::string& key) {
  // No tag is 0xff, flipped or not, so some byte can be raised.
  while (key.back() == '\xff') key.pop_back();
  key.back() = static_cast<char>(static_cast<uint8_t>(key.back()) + 1);
}

}  // namespace mayfly
