// Conversions between values and text. Pure functions.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/document.hpp"

namespace mayfly {

// Some editors begin a file of UTF-8 with it.
inline constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

// Shell-like text for messages and `explain`, such as `{ a: "x" }`. Long values are cut short.
std::string describe(Value value);
// Throws FailedToParse. For a fault of syntax, the error's details have the `offset` at which it shows.
Document parseExtendedJson(std::string_view json);
// On one line. Throws InvalidBSON for text that is not UTF-8.
std::string toRelaxedJson(DocView document);

std::string toHex(std::string_view bytes);
std::optional<std::string> fromHex(std::string_view hex);
// ASCII only.
bool equalIgnoringCase(std::string_view a, std::string_view b);

}  // namespace mayfly
