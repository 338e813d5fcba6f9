// TimeZone: UTC, a fixed offset, or a zone of the system's tzdata. A small plain value, usable on any thread.
#pragma once

#include "query/expression/dates/calendar.hpp"

namespace date {
class time_zone;
}

namespace mayfly {

// What the clocks of a zone show.
struct LocalTime {
  int64_t day = 0;
  int64_t millisOfDay = 0;
  int64_t offsetMillis = 0;  // ahead of UTC

  WideMillis millis() const { return WideMillis{day} * kMillisPerDay + millisOfDay; }
  int hour() const { return static_cast<int>(millisOfDay / kMillisPerHour); }
  int minute() const { return static_cast<int>(millisOfDay / kMillisPerMinute % 60); }
  int second() const { return static_cast<int>(millisOfDay / kMillisPerSecond % 60); }
  int millisecond() const { return static_cast<int>(millisOfDay % kMillisPerSecond); }
};

class TimeZone {
 public:
  // UTC.
  TimeZone() = default;
  explicit TimeZone(int64_t offsetMillis) : fixedOffset_(offsetMillis) {}
  // An Olson name, or +hh, +hhmm or +hh:mm.
  static std::optional<TimeZone> named(std::string_view name);

  bool isUtc() const { return rules_ == nullptr && fixedOffset_ == 0; }
  LocalTime toLocal(Date date) const;
  // A time that the clocks skip moves forward. Of one that they repeat, this is the one with `preferredOffset`, or
  // else the later.
  WideMillis toUtc(WideMillis local, std::optional<int64_t> preferredOffset = std::nullopt) const;

 private:
  int64_t offsetAt(WideMillis utc) const;

  const date::time_zone* rules_ = nullptr;
  int64_t fixedOffset_ = 0;
};

}  // namespace mayfly
