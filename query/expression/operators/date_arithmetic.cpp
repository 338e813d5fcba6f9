// Adding to dates, and measuring and truncating them, in units of the clock or of the calendar.

#include <algorithm>

#include "query/expression/dates/formatting.hpp"
#include "query/expression/dates/units.hpp"
#include "query/expression/operators/families.hpp"

namespace mayfly {
namespace {

// From the lowest date to the highest.
constexpr WideMillis kWholeRangeMillis = UINT64_MAX;
constexpr int64_t kWholeRangeYears = 584'942'417;
// Bins are counted from the start of this year.
constexpr int64_t kReferenceYear = 2000;
constexpr int64_t kLargestCalendarBin = 100'000'000'000;

const TimeUnit& unitArgument(const OperatorCall& call, Value value) {
  const std::string_view name = call.string(value, ErrorCode{5439013}, "'unit'");
  if (const TimeUnit* unit = findTimeUnit(name)) return *unit;
  call.reject(ErrorCode::FailedToParse, "a unit from 'millisecond' to 'year'", value);
}

// Only weeks look at the argument. Nothing if it is null.
std::optional<int> startOfWeekArgument(const OperatorCall& call, size_t position, const TimeUnit& unit) {
  if (unit.name != "week" || !call.has(position)) return 0;
  const Value value = call.evaluate(position);
  if (value.isNullish()) return std::nullopt;
  const auto weekday = weekdayNamed(call.string(value, ErrorCode{5439015}, "'startOfWeek'"));
  if (!weekday) call.reject(ErrorCode{5439016}, "a day of the week as 'startOfWeek'", value);
  return weekday;
}

bool exceedsWholeRange(const TimeUnit& unit, int64_t amount) {
  const WideMillis magnitude = amount < 0 ? -WideMillis{amount} : amount;
  if (unit.months != 0) return magnitude * unit.months >= WideMillis{kWholeRangeYears + 1} * 12;
  return magnitude * (unit.millis + unit.days * kMillisPerDay) > kWholeRangeMillis;
}

template <int Sign>
Value add(const OperatorCall& call) {
  const auto [start, unitName, given] = call.evaluate<3>();
  if (anyNullish(start, unitName)) return Value::null();
  const TimeUnit& unit = unitArgument(call, unitName);
  const auto zone = timeZoneArgument(call, 3);
  if (!zone || given.isNullish()) return Value::null();
  const Date date = dateArgument(call, start, ErrorCode{5166403});
  const auto exact = given.toExactInt64();
  if (!exact) call.reject(ErrorCode{5166405}, "an integer as 'amount'", given);
  if (Sign < 0 && *exact == INT64_MIN) call.reject(ErrorCode{6045000}, "an 'amount' that can be negated", given);
  const int64_t amount = *exact * Sign;
  if (exceedsWholeRange(unit, amount)) call.reject(ErrorCode{5976500}, "an 'amount' within the range of dates", given);

  WideMillis result = date.millis + WideMillis{amount} * unit.millis;
  if (unit.millis == 0) {
    LocalTime time = zone->toLocal(date);
    time.day = unit.days != 0 ? time.day + amount * unit.days : addMonths(time.day, amount * unit.months);
    result = zone->toUtc(time.millis(), time.offsetMillis);
  }
  result -= lostMillis(date, unit);
  const auto sum = narrowToDate(result);
  if (!sum)
    call.fail(unit.millis == 1 ? ErrorCode::DurationOverflow : ErrorCode{5166406}, "overflows the range of dates");
  return *sum;
}

// How many whole units lie before a time, counted from some fixed start of one.
WideMillis unitsBefore(const LocalTime& time, const TimeUnit& unit, int startOfWeek) {
  if (unit.millis != 0) return floorDivide(time.millis(), unit.millis);
  if (unit.months != 0) return floorDivide(monthNumber(time.day), unit.months);
  return floorDivide(time.day + weekdayOf(0) - startOfWeek, unit.days);
}

// The number of boundaries between units that are crossed.
Value difference(const OperatorCall& call) {
  const auto [start, end, unitName] = call.evaluate<3>();
  if (anyNullish(start, end, unitName)) return Value::null();
  const TimeUnit& unit = unitArgument(call, unitName);
  const auto startOfWeek = startOfWeekArgument(call, 4, unit);
  if (!startOfWeek) return Value::null();
  const auto zone = timeZoneArgument(call, 3);
  if (!zone) return Value::null();
  const LocalTime from = zone->toLocal(dateArgument(call, start, ErrorCode{5166307}));
  const LocalTime to = zone->toLocal(dateArgument(call, end, ErrorCode{5166307}));
  WideMillis count = unitsBefore(to, unit, *startOfWeek) - unitsBefore(from, unit, *startOfWeek);
  // Setting the clocks does not make time pass.
  if (unit.millis != 0) count -= (to.offsetMillis - from.offsetMillis) / unit.millis;
  if (count != static_cast<int64_t>(count)) call.fail(ErrorCode{5166308}, "overflows a long");
  return static_cast<int64_t>(count);
}

WideMillis startOfBin(WideMillis value, WideMillis reference, WideMillis size) {
  return value - floorModulo(value - reference, size);
}

WideMillis truncateOnCalendar(const LocalTime& time, const TimeUnit& unit, int64_t binSize, int startOfWeek) {
  if (unit.months != 0) {
    const WideMillis month = startOfBin(monthNumber(time.day), kReferenceYear * 12, WideMillis{binSize} * unit.months);
    return LocalTime{dayOfCivil(0, static_cast<int64_t>(month) + 1, 1)}.millis();
  }
  int64_t reference = dayOfCivil(kReferenceYear, 1, 1);
  reference += floorModulo(int64_t{startOfWeek} - weekdayOf(reference), unit.days);
  return startOfBin(time.day, reference, WideMillis{binSize} * unit.days) * kMillisPerDay;
}

Value truncate(const OperatorCall& call) {
  const auto [input, unitName] = call.evaluate<2>();
  const auto zone = timeZoneArgument(call, 3);
  if (!zone || unitName.isNullish()) return Value::null();
  const TimeUnit& unit = unitArgument(call, unitName);
  const Value given = call.evaluate(2, 1);
  if (given.isNullish()) return Value::null();
  const auto binSize = given.toExactInt64();
  if (!binSize) call.reject(ErrorCode{5439017}, "an integer as 'binSize'", given);
  if (*binSize <= 0) call.reject(ErrorCode{5439018}, "a positive 'binSize'", given);
  const auto startOfWeek = startOfWeekArgument(call, 4, unit);
  if (!startOfWeek || input.isNullish()) return Value::null();
  const Date date = dateArgument(call, input, ErrorCode{5439012});

  WideMillis start = 0;
  if (unit.millis != 0) {
    const WideMillis size = WideMillis{*binSize} * unit.millis;
    if (size > INT64_MAX) call.reject(ErrorCode{5439002}, "a 'binSize' within the range of dates", given);
    start = startOfBin(date.millis, zone->toUtc(LocalTime{dayOfCivil(kReferenceYear, 1, 1)}.millis()), size);
  } else {
    if (*binSize > kLargestCalendarBin) call.reject(ErrorCode{5439006}, "a 'binSize' within the range of dates", given);
    start = zone->toUtc(truncateOnCalendar(zone->toLocal(date), unit, *binSize, *startOfWeek));
  }
  const auto result = narrowToDate(start);
  if (!result) call.fail(ErrorCode{5439004}, "overflows the range of dates");
  return *result;
}

constexpr NamedArguments kAdd{
    ErrorCode{5166400},
    ErrorCode{5166401},
    {{"startDate", ErrorCode{5166402}}, {"unit", ErrorCode{5166402}}, {"amount", ErrorCode{5166402}}, {"timezone"}}};
constexpr NamedArguments kDifference{ErrorCode{5166301},
                                     ErrorCode{5166302},
                                     {{"startDate", ErrorCode{5166303}},
                                      {"endDate", ErrorCode{5166304}},
                                      {"unit", ErrorCode{5166305}},
                                      {"timezone"},
                                      {"startOfWeek"}}};
constexpr NamedArguments kTruncate{
    ErrorCode{5439007},
    ErrorCode{5439008},
    {{"date", ErrorCode{5439009}}, {"unit", ErrorCode{5439010}}, {"binSize"}, {"timezone"}, {"startOfWeek"}}};

constexpr Operator kOperators[] = {
    {"$dateAdd", kAdd, add<1>},
    {"$dateDiff", kDifference, difference},
    {"$dateSubtract", kAdd, add<-1>},
    {"$dateTrunc", kTruncate, truncate},
};

}  // namespace

const OperatorFamily kDateArithmeticOperators{"Date arithmetic", kOperators};

}  // namespace mayfly
