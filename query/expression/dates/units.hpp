// The units of time that operators, windows and $densify count in. Pure functions.
#pragma once

#include <algorithm>

#include "core/error.hpp"
#include "query/expression/dates/calendar.hpp"

namespace mayfly {

// A unit is a number of one of these. Only those of the clock have a fixed length.
struct TimeUnit {
  std::string_view name;
  int64_t millis = 0;
  int64_t days = 0;
  int64_t months = 0;
};

inline constexpr TimeUnit kTimeUnits[] = {
    {"millisecond", 1},
    {"second", kMillisPerSecond},
    {"minute", kMillisPerMinute},
    {"hour", kMillisPerHour},
    {"day", 0, 1},
    {"week", 0, 7},
    {"month", 0, 0, 1},
    {"quarter", 0, 0, 3},
    {"year", 0, 0, 12},
};

// Null if there is none.
inline const TimeUnit* findTimeUnit(std::string_view name) {
  for (const TimeUnit& unit : kTimeUnits) {
    if (unit.name == name) return &unit;
  }
  return nullptr;
}

inline const TimeUnit& parseTimeUnit(Value name) {
  const TimeUnit* unit = name.isString() ? findTimeUnit(name.asString()) : nullptr;
  if (unit == nullptr) fail(ErrorCode::FailedToParse, "a unit is a string from 'millisecond' to 'year'");
  return *unit;
}

inline int64_t monthNumber(int64_t day) {
  const CivilDate civil = civilOfDay(day);
  return civil.year * 12 + civil.month - 1;
}

// A day that the new month lacks becomes its last.
inline int64_t addMonths(int64_t day, int64_t months) {
  const int64_t first = dayOfCivil(0, monthNumber(day) + months + 1, 1);
  const CivilDate target = civilOfDay(first);
  return first + std::min(civilOfDay(day).day, daysInMonth(target.year, target.month)) - 1;
}

// What mongod loses when it adds to a fraction of a second before 1970.
inline int64_t lostMillis(Date date, const TimeUnit& unit) {
  return unit.millis != 1 && date.millis % kMillisPerSecond < 0 ? kMillisPerSecond : 0;
}

// In UTC. Throws past the range of dates.
inline Date addUnits(Date date, const TimeUnit& unit, int64_t amount) {
  // More than the whole range, and few enough not to overflow.
  constexpr int64_t kMostMonths = int64_t{1} << 34;
  WideMillis millis = date.millis + WideMillis{amount} * (unit.millis + unit.days * kMillisPerDay);
  if (unit.months != 0) {
    const int64_t day = floorDivide(date.millis, kMillisPerDay);
    millis +=
        WideMillis{addMonths(day, std::clamp(amount, -kMostMonths, kMostMonths) * unit.months) - day} * kMillisPerDay;
  }
  const auto sum = narrowToDate(millis);
  if (!sum) fail(ErrorCode{5166406}, "adding {} of the unit '{}' overflows the range of dates", amount, unit.name);
  return *sum;
}

}  // namespace mayfly
