#include "query/expression/binary_text.hpp"

#include <algorithm>

#include "core/text.hpp"
#include "query/expression/utf8.hpp"

namespace mayfly {
namespace {

// In the order of BinaryFormat.
constexpr std::string_view kFormatNames[] = {"auto", "base64", "base64url", "hex", "utf8", "uuid"};

constexpr std::string_view kBase64 = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
constexpr std::string_view kBase64Url = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";

// Without padding.
std::string toBase64(std::string_view bytes, std::string_view alphabet) {
  std::string text;
  uint32_t bits = 0;
  int pending = 0;
  for (const unsigned char byte : bytes) {
    bits = bits << 8 | byte;
    for (pending += 8; pending >= 6; pending -= 6) text += alphabet[bits >> (pending - 6) & 63];
  }
  if (pending > 0) text += alphabet[bits << (6 - pending) & 63];
  return text;
}

std::optional<std::string> fromBase64(std::string_view text, std::string_view alphabet) {
  for (int padding = text.size() % 4 == 0 ? 2 : 0; padding > 0 && text.ends_with('='); --padding) text.remove_suffix(1);
  if (text.size() % 4 == 1) return std::nullopt;
  std::string bytes;
  uint32_t bits = 0;
  int pending = 0;
  for (const char digit : text) {
    const size_t value = alphabet.find(digit);
    if (value == std::string_view::npos) return std::nullopt;
    bits = bits << 6 | static_cast<uint32_t>(value);
    for (pending += 6; pending >= 8; pending -= 8) bytes += static_cast<char>(bits >> (pending - 8));
  }
  return bytes;
}

std::optional<std::string> ifUtf8(std::string_view text) {
  return isValidUtf8(text) ? std::optional<std::string>(text) : std::nullopt;
}

std::optional<std::string> fromUuid(std::string_view text) {
  if (text.size() != 36) return std::nullopt;
  std::string hex(text);
  for (const size_t dash : {23, 18, 13, 8}) {
    if (hex[dash] != '-') return std::nullopt;
    hex.erase(dash, 1);
  }
  return fromHex(hex);
}

}  // namespace

std::optional<BinaryFormat> binaryFormatNamed(std::string_view name) {
  const auto* found = std::find(std::begin(kFormatNames), std::end(kFormatNames), name);
  if (found == std::end(kFormatNames)) return std::nullopt;
  return static_cast<BinaryFormat>(found - std::begin(kFormatNames));
}

std::optional<std::string> binaryToText(Value binary, BinaryFormat format) {
  const auto uuid = binary.toUuid();
  switch (format) {
    case BinaryFormat::Auto: return binaryToText(binary, uuid ? BinaryFormat::Uuid : BinaryFormat::Base64);
    case BinaryFormat::Base64: {
      std::string text = toBase64(binary.bytes(), kBase64);
      text.resize((text.size() + 3) / 4 * 4, '=');
      return text;
    }
    case BinaryFormat::Base64Url: return toBase64(binary.bytes(), kBase64Url);
    case BinaryFormat::Hex: {
      std::string hex = toHex(binary.bytes());
      for (char& digit : hex) digit = digit >= 'a' ? static_cast<char>(digit - 'a' + 'A') : digit;
      return hex;
    }
    case BinaryFormat::Utf8: return ifUtf8(binary.bytes());
    case BinaryFormat::Uuid: break;
  }
  return uuid ? std::optional(uuid->text()) : std::nullopt;
}

std::optional<std::string> textToBinary(std::string_view text, BinaryFormat format) {
  switch (format) {
    case BinaryFormat::Base64: return text.size() % 4 == 0 ? fromBase64(text, kBase64) : std::nullopt;
    case BinaryFormat::Base64Url: return fromBase64(text, kBase64Url);
    case BinaryFormat::Hex: return fromHex(text);
    case BinaryFormat::Utf8: return ifUtf8(text);
    case BinaryFormat::Uuid: return fromUuid(text);
    case BinaryFormat::Auto: break;
  }
  return std::nullopt;
}

}  // namespace mayfly
