#include "query/expression/dates/calendar.hpp"

#include <span>

#include "core/text.hpp"

namespace mayfly {
namespace {

constexpr std::string_view kWeekdayNames[] = {"Sunday",   "Monday", "Tuesday", "Wednesday",
                                              "Thursday", "Friday", "Saturday"};

// Howard Hinnant's algorithms, which count eras of 400 years from 0000-03-01 so that a leap day ends its year.
constexpr int64_t kDaysPerEra = 146097;
constexpr int64_t kDaysBeforeEpoch = 719468;

int64_t daysBeforeYearOfEra(int64_t year) { return year * 365 + year / 4 - year / 100; }
int64_t daysBeforeMonthFromMarch(int64_t month) { return (153 * month + 2) / 5; }

std::optional<int> positionOfName(std::span<const std::string_view> names, std::string_view name) {
  for (size_t at = 0; at < names.size(); ++at) {
    if (equalIgnoringCase(name, names[at]) || equalIgnoringCase(name, names[at].substr(0, 3)))
      return static_cast<int>(at);
  }
  return std::nullopt;
}

}  // namespace

int64_t dayOfCivil(int64_t year, int64_t month, int64_t day) {
  year += floorDivide(month - 3, 12);
  const int64_t daysBeforeYear = floorDivide(year, 400) * kDaysPerEra + daysBeforeYearOfEra(floorModulo(year, 400));
  return daysBeforeYear + daysBeforeMonthFromMarch(floorModulo(month - 3, 12)) + day - 1 - kDaysBeforeEpoch;
}

CivilDate civilOfDay(int64_t day) {
  const int64_t era = floorDivide(day + kDaysBeforeEpoch, kDaysPerEra);
  const int64_t dayOfEra = floorModulo(day + kDaysBeforeEpoch, kDaysPerEra);
  const int64_t yearOfEra = (dayOfEra - dayOfEra / 1460 + dayOfEra / 36524 - dayOfEra / 146096) / 365;
  const int64_t sinceMarch = dayOfEra - daysBeforeYearOfEra(yearOfEra);
  const int64_t month = (5 * sinceMarch + 2) / 153;
  return {era * 400 + yearOfEra + (month >= 10 ? 1 : 0), static_cast<int>((month + 2) % 12 + 1),
          static_cast<int>(sinceMarch - daysBeforeMonthFromMarch(month) + 1)};
}

// The first week is the one with 4 January.
int64_t dayOfIsoWeek(int64_t year, int64_t week, int64_t isoWeekday) {
  const int64_t fourth = dayOfCivil(year, 1, 4);
  return fourth - isoWeekdayOf(fourth) + (week - 1) * 7 + isoWeekday;
}

// A week belongs to the year of its Thursday.
IsoWeek isoWeekOfDay(int64_t day) {
  const int64_t thursday = day - isoWeekdayOf(day) + 4;
  return {civilOfDay(thursday).year, (dayOfYear(thursday) - 1) / 7 + 1};
}

int daysInMonth(int64_t year, int month) {
  return static_cast<int>(dayOfCivil(year, month + 1, 1) - dayOfCivil(year, month, 1));
}

int dayOfYear(int64_t day) { return static_cast<int>(day - dayOfCivil(civilOfDay(day).year, 1, 0)); }

std::optional<int> monthNamed(std::string_view name) {
  const auto position = positionOfName(kMonthNames, name);
  return position ? std::optional(*position + 1) : std::nullopt;
}

std::optional<int> weekdayNamed(std::string_view name) { return positionOfName(kWeekdayNames, name); }

std::optional<Date> dateWithin(Value value) {
  switch (value.type()) {
    case Type::Date: return value.asDate();
    case Type::Timestamp: return Date{value.asTimestamp().seconds * kMillisPerSecond};
    case Type::ObjectId: {
      // mongod reads the seconds as signed.
      const auto seconds = static_cast<int32_t>(loadBigEndian(value.bytes().data()) >> 32);
      return Date{seconds * kMillisPerSecond};
    }
    default: return std::nullopt;
  }
}

std::optional<Date> narrowToDate(WideMillis millis) {
  const auto narrow = static_cast<int64_t>(millis);
  return narrow == millis ? std::optional(Date{narrow}) : std::nullopt;
}

}  // namespace mayfly
