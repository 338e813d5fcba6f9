// The text forms of binary data that $convert knows. Pure functions.
#pragma once

#include <optional>
#include <string>

#include "core/value.hpp"

namespace mayfly {

enum class BinaryFormat : uint8_t { Auto, Base64, Base64Url, Hex, Utf8, Uuid };

std::optional<BinaryFormat> binaryFormatNamed(std::string_view name);
// Nothing if the data has no such form.
std::optional<std::string> binaryToText(Value binary, BinaryFormat format);
// Nothing if the text is not in that form.
std::optional<std::string> textToBinary(std::string_view text, BinaryFormat format);

}  // namespace mayfly
