#include "query/expression/dates/time_zone.hpp"

#include <date/tz.h>

#include <algorithm>

namespace mayfly {
namespace {

// The library reads only the transitions that tzdata lists, which end in 2037.
constexpr int64_t kLastListedYear = 2036;
constexpr int64_t kBeforeAnyTransition = -200'000;

// A day for which the same rules give the same offset: the same date in a listed year with the same weekdays.
// Years count from 1 March here, so that leap days do not matter.
int64_t equivalentListedDay(int64_t day) {
  if (day < dayOfCivil(kLastListedYear + 1, 3, 1)) return std::max(day, kBeforeAnyTransition);
  const CivilDate civil = civilOfDay(day);
  const int64_t march = dayOfCivil(civil.year - (civil.month < 3 ? 1 : 0), 3, 1);
  int64_t year = kLastListedYear;
  while (weekdayOf(dayOfCivil(year, 3, 1)) != weekdayOf(march)) --year;
  return dayOfCivil(year, 3, 1) + (day - march);
}

std::optional<int64_t> parseOffset(std::string_view text) {
  const bool hasColon = text.size() == 6 && text[3] == ':';
  if (text.size() != 3 && text.size() != 5 && !hasColon) return std::nullopt;
  const auto twoDigits = [](std::string_view pair) {
    return pair.find_first_not_of("0123456789") == std::string_view::npos ? (pair[0] - '0') * 10 + pair[1] - '0' : -1;
  };
  const int hours = twoDigits(text.substr(1, 2));
  const int minutes = text.size() == 3 ? 0 : twoDigits(text.substr(text.size() - 2));
  if (hours < 0 || minutes < 0) return std::nullopt;
  return (hours * kMillisPerHour + minutes * kMillisPerMinute) * (text.front() == '-' ? -1 : 1);
}

}  // namespace

std::optional<TimeZone> TimeZone::named(std::string_view name) {
  if (name == "UTC" || name == "GMT") return TimeZone();
  if (name.starts_with('+') || name.starts_with('-')) {
    const auto offset = parseOffset(name);
    return offset ? std::optional(TimeZone(*offset)) : std::nullopt;
  }
  TimeZone zone;
  try {
    zone.rules_ = date::locate_zone(name);
  } catch (const std::runtime_error&) {
    return std::nullopt;
  }
  return zone;
}

int64_t TimeZone::offsetAt(WideMillis utc) const {
  if (rules_ == nullptr) return fixedOffset_;
  const int64_t day = equivalentListedDay(static_cast<int64_t>(floorDivide(utc, kMillisPerDay)));
  const int64_t millis = day * kMillisPerDay + static_cast<int64_t>(floorModulo(utc, kMillisPerDay));
  const date::sys_seconds instant{std::chrono::seconds(floorDivide(millis, kMillisPerSecond))};
  return rules_->get_info(instant).offset.count() * kMillisPerSecond;
}

LocalTime TimeZone::toLocal(Date date) const {
  const int64_t offset = offsetAt(date.millis);
  const int64_t millis = floorModulo(date.millis, kMillisPerDay) + offset;
  return {floorDivide(date.millis, kMillisPerDay) + floorDivide(millis, kMillisPerDay),
          floorModulo(millis, kMillisPerDay), offset};
}

WideMillis TimeZone::toUtc(WideMillis local, std::optional<int64_t> preferredOffset) const {
  const auto fits = [&](int64_t offset) { return offsetAt(local - offset) == offset; };
  if (preferredOffset && fits(*preferredOffset)) return local - *preferredOffset;
  const int64_t after = offsetAt(local + kMillisPerDay);
  return local - (fits(after) ? after : offsetAt(local - kMillisPerDay));
}

}  // namespace mayfly
