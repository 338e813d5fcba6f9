// Series: the message counts and round trips of one topic or node over time, in bounded memory. Plain values.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "core/scalars.hpp"

namespace mayfly {

class Tally {
 public:
  void addRoundTrip(int64_t millis);
  void add(const Tally& other);
  // In milliseconds, within 3%. Nothing if no round trip has been added.
  std::optional<double> percentile(int percent) const;

  int64_t messages = 0;
  int64_t answered = 0;
  int64_t unanswered = 0;

 private:
  std::vector<uint32_t> roundTrips_;
};

struct Period {
  std::string_view name;
  int64_t millis;
  // How many are kept.
  int64_t count;

  int64_t oldestStart(Date now) const { return (now.millis / millis - count + 1) * millis; }
};
inline constexpr std::array<Period, 4> kPeriods = {
    {{"live", 5000, 12}, {"minute", 60'000, 60}, {"hour", 3'600'000, 24}, {"day", 86'400'000, 30}}};

class Series {
 public:
  // By their starts, in milliseconds.
  using Tallies = std::map<int64_t, Tally>;

  // Calls `change` with each period's tally for that time.
  template <typename Change>
  void update(Date time, const Change& change) {
    lastUse_ = std::max(lastUse_, time);
    for (size_t period = 0; period < kPeriods.size(); ++period) {
      change(tallies_[period][time.millis - time.millis % kPeriods[period].millis]);
      forgetOld(period);
    }
  }
  void add(const Series& other);

  const Tallies& tallies(size_t period) const { return tallies_[period]; }
  Date lastUse() const { return lastUse_; }

 private:
  void forgetOld(size_t period);

  std::array<Tallies, kPeriods.size()> tallies_;
  Date lastUse_;
};

}  // namespace mayfly
