// The proleptic Gregorian calendar over the whole range of BSON dates, which is far wider than std::chrono's years.
// A day is a count from 1970-01-01. Pure functions.
#pragma once

#include <optional>
#include <string_view>

#include "core/value.hpp"

namespace mayfly {

inline constexpr int64_t kMillisPerSecond = 1000;
inline constexpr int64_t kMillisPerMinute = 60 * kMillisPerSecond;
inline constexpr int64_t kMillisPerHour = 60 * kMillisPerMinute;
inline constexpr int64_t kMillisPerDay = 24 * kMillisPerHour;

inline constexpr std::string_view kMonthNames[] = {"January",   "February", "March",    "April",
                                                   "May",       "June",     "July",     "August",
                                                   "September", "October",  "November", "December"};

// Milliseconds on the way to a Date, with room to overflow it.
using WideMillis = __int128_t;

// For a positive divisor.
template <typename T>
constexpr T floorDivide(T value, std::type_identity_t<T> divisor) {
  return value / divisor - (value % divisor < 0 ? 1 : 0);
}

template <typename T>
constexpr T floorModulo(T value, std::type_identity_t<T> divisor) {
  return value % divisor + (value % divisor < 0 ? divisor : 0);
}

struct CivilDate {
  int64_t year;
  int month;  // from 1
  int day;    // from 1
};

struct IsoWeek {
  int64_t year;
  int week;  // from 1
};

// A month or a day outside its range carries over.
int64_t dayOfCivil(int64_t year, int64_t month, int64_t day);
int64_t dayOfIsoWeek(int64_t year, int64_t week, int64_t isoWeekday);
CivilDate civilOfDay(int64_t day);
IsoWeek isoWeekOfDay(int64_t day);
int daysInMonth(int64_t year, int month);

// Sunday is 0.
inline int weekdayOf(int64_t day) { return static_cast<int>(floorModulo(day + 4, 7)); }
// Monday is 1 and Sunday is 7.
inline int isoWeekdayOf(int64_t day) { return weekdayOf(day - 1) + 1; }
// From 1.
int dayOfYear(int64_t day);
// Weeks start on Sunday, and the days before the year's first are week 0.
inline int weekOfYear(int64_t day) { return (dayOfYear(day) + 6 - weekdayOf(day)) / 7; }

// By its English name or the first three letters of that, in any case.
std::optional<int> monthNamed(std::string_view name);
std::optional<int> weekdayNamed(std::string_view name);

// The time in a date, a timestamp or an ObjectId.
std::optional<Date> dateWithin(Value value);
std::optional<Date> narrowToDate(WideMillis millis);

}  // namespace mayfly
