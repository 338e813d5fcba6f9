// Reading dates from text. A pure function.
#pragma once

#include "query/expression/dates/time_zone.hpp"

namespace mayfly {

// Without a format it reads the common notations: ISO 8601, RFC 2822, 6/15/2024, 15.06.2024, June 15th 2024 and more.
// A format has been checked against kReadableSpecifiers.
// Nothing if the text is not a whole, valid date, or if it names a zone although `zone` is not UTC.
std::optional<Date> parseDate(std::string_view text, std::optional<std::string_view> format, TimeZone zone);

}  // namespace mayfly
