#include "query/pipeline/granularity.hpp"

#include <cmath>
#include <span>

#include "core/compare.hpp"
#include "core/decimal_math.hpp"
#include "core/error.hpp"
#include "core/text.hpp"
#include "query/expression/widening.hpp"

namespace mayfly {
namespace {

// Renard's series R80 and the series E24. The coarser ones take every second, fourth… number of these.
constexpr double kRenard[] = {100, 103, 106, 109, 112, 115, 118, 122, 125, 128, 132, 136, 140, 145, 150, 155,
                              160, 165, 170, 175, 180, 185, 190, 195, 200, 206, 212, 218, 224, 230, 236, 243,
                              250, 258, 265, 272, 280, 290, 300, 307, 315, 325, 335, 345, 355, 365, 375, 387,
                              400, 412, 425, 437, 450, 462, 475, 487, 500, 515, 530, 545, 560, 580, 600, 615,
                              630, 650, 670, 690, 710, 730, 750, 775, 800, 825, 850, 875, 900, 925, 950, 975};
constexpr double kE24[] = {10, 11, 12, 13, 15, 16, 18, 20, 22, 24, 27, 30,
                           33, 36, 39, 43, 47, 51, 56, 62, 68, 75, 82, 91};

std::vector<double> thinned(std::span<const double> series, size_t count) {
  std::vector<double> decade;
  for (size_t at = 0; at < series.size(); at += series.size() / count) decade.push_back(series[at]);
  return decade;
}

// From E48 on, the series are geometric, with one exception that the standard makes.
std::vector<double> geometric(size_t count) {
  std::vector<double> decade;
  for (size_t at = 0; at < count; ++at) {
    const double number = std::round(100 * std::pow(10.0, static_cast<double>(at) / static_cast<double>(count)));
    decade.push_back(number == 919 ? 920 : number);
  }
  return decade;
}

std::vector<double> decadeOf(std::string_view name) {
  if (name == "POWERSOF2") return {};
  if (name == "1-2-5") return {10, 20, 50};
  if (name == "R5") return {10, 16, 25, 40, 63};
  // mongod's R80 lacks the powers of ten.
  if (name == "R80") return {std::begin(kRenard) + 1, std::end(kRenard)};
  for (const size_t count : {10, 20, 40}) {
    if (name == fmt::format("R{}", count)) return thinned(kRenard, count);
  }
  for (const size_t count : {6, 12, 24, 48, 96, 192}) {
    if (name == fmt::format("E{}", count)) return count <= std::size(kE24) ? thinned(kE24, count) : geometric(count);
  }
  fail(ErrorCode{40257}, "Unknown rounding granularity {}", describe(name));
}

Value powerOfTwo(Value number, bool up, Arena& arena) {
  if (number.is(Type::Decimal)) {
    const Decimal one = Decimal::fromInteger(1);
    const Decimal exponent =
        roundToIntegral(calculate(DecimalFunction::Log2, number.asDecimal()), up ? Rounding::Down : Rounding::Up);
    return arena.copy(power(Decimal::fromInteger(2), up ? exponent + one : exponent - one));
  }
  const int floor = std::ilogb(number.toDouble());
  const int exponent = up ? floor + 1 : floor - (std::ldexp(1.0, floor) == number.toDouble() ? 1 : 0);
  return exponent >= 0 && exponent < 63 ? Value::narrowest(int64_t{1} << exponent) : Value(std::ldexp(1.0, exponent));
}

}  // namespace

Granularity::Granularity(std::string_view name) : decade_(decadeOf(name)) {}

Value Granularity::round(Value number, bool up, Arena& arena) const {
  const bool isDecimal = number.is(Type::Decimal);
  if (number.toDouble() == 0 || number.isInfinite()) return number;
  if (decade_.empty()) return powerOfTwo(number, up, arena);

  Arena scratch;
  const Widening math(scratch);
  Value scale = isDecimal ? scratch.copy(Decimal::fromInteger(1)) : Value(1.0);
  // Whether the boundary that is sought lies beyond `term`.
  const auto isPast = [&](Value term) { return compareValues(number, term) >= (up ? 0 : 1); };
  const auto scaled = [&](double term) { return math.multiply(term, scale); };
  while (isPast(scaled(decade_.back()))) {
    const Value last = scaled(decade_.back());
    scale = math.multiply(scale, 10);
    if (!isPast(scaled(decade_.front()))) return arena.copy(up ? scaled(decade_.front()) : last);
  }
  while (!isPast(scaled(decade_.front()))) {
    const Value first = scaled(decade_.front());
    scale = math.divide(scale, 10);
    if (isPast(scaled(decade_.back()))) return arena.copy(up ? first : scaled(decade_.back()));
  }
  size_t above = 1;
  while (isPast(scaled(decade_[above]))) ++above;
  return arena.copy(scaled(decade_[up ? above : above - 1]));
}

}  // namespace mayfly
