// Dates as text, and the arguments that all date operators share. Pure functions.
#pragma once

#include "query/expression/call.hpp"
#include "query/expression/dates/time_zone.hpp"

namespace mayfly {

inline constexpr std::string_view kIsoFormat = "%Y-%m-%dT%H:%M:%S.%LZ";

// The letters that may follow a '%'.
inline constexpr std::string_view kWritableSpecifiers = "%bBdGHjLmMSuUVwYzZ";
inline constexpr std::string_view kReadableSpecifiers = "%bBdGHjLmMSuVYzZ";

void checkDateFormat(const OperatorCall& call, std::string_view format, std::string_view specifiers);
// `format` has been checked.
Value formatDate(const OperatorCall& call, Date date, std::string_view format, TimeZone zone);
// Such as "Nov 14 22:13:20:2".
std::string formatTimestamp(Timestamp timestamp);

// UTC if the argument was not given, and nothing if it is null.
std::optional<TimeZone> timeZoneArgument(const OperatorCall& call, size_t position,
                                         ErrorCode wrongType = ErrorCode{40517});
Date dateArgument(const OperatorCall& call, Value value, ErrorCode wrongType = ErrorCode{16006});

}  // namespace mayfly
