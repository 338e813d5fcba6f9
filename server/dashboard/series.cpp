#include "server/dashboard/series.hpp"

#include <cmath>
#include <numeric>

namespace mayfly {
namespace {

// Up to here each millisecond has a bucket, and from here each is wider than the one before by a factor.
constexpr int64_t kExactMillis = 24;
constexpr double kGrowth = 1.06;

size_t bucketOf(int64_t millis) {
  if (millis <= kExactMillis) return static_cast<size_t>(std::max<int64_t>(millis, 0));
  return static_cast<size_t>(kExactMillis +
                             std::lround(std::log(static_cast<double>(millis) / kExactMillis) / std::log(kGrowth)));
}

double millisOf(size_t bucket) {
  const auto number = static_cast<double>(bucket);
  return number <= kExactMillis ? number
                                : std::round(kExactMillis * std::pow(kGrowth, number - kExactMillis) * 10) / 10;
}

}  // namespace

void Tally::addRoundTrip(int64_t millis) {
  const size_t bucket = bucketOf(millis);
  if (bucket >= roundTrips_.size()) {
    roundTrips_.reserve(bucket + 1);
    roundTrips_.resize(bucket + 1);
  }
  ++roundTrips_[bucket];
  ++answered;
}

void Tally::add(const Tally& other) {
  messages += other.messages;
  answered += other.answered;
  unanswered += other.unanswered;
  roundTrips_.resize(std::max(roundTrips_.size(), other.roundTrips_.size()));
  for (size_t bucket = 0; bucket < other.roundTrips_.size(); ++bucket) roundTrips_[bucket] += other.roundTrips_[bucket];
}

std::optional<double> Tally::percentile(int percent) const {
  int64_t rank = (answered * percent + 99) / 100;
  for (size_t bucket = 0; bucket < roundTrips_.size(); ++bucket) {
    rank -= roundTrips_[bucket];
    if (rank <= 0) return millisOf(bucket);
  }
  return std::nullopt;
}

void Series::add(const Series& other) {
  lastUse_ = std::max(lastUse_, other.lastUse_);
  for (size_t period = 0; period < kPeriods.size(); ++period) {
    for (const auto& [start, tally] : other.tallies_[period]) tallies_[period][start].add(tally);
    forgetOld(period);
  }
}

void Series::forgetOld(size_t period) {
  Tallies& tallies = tallies_[period];
  tallies.erase(tallies.begin(), tallies.lower_bound(kPeriods[period].oldestStart(lastUse_)));
}

}  // namespace mayfly
