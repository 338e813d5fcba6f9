#include "replication/raft/log.hpp"

#include <algorithm>

#include "core/error.hpp"

namespace mayfly::raft {

Log::Log(Position start, MembershipRef membership, uint64_t grainBytes)
    : grainBytes_(grainBytes),
      start_(start.index),
      segments_{{start.index, start.term, std::move(membership)}},
      marks_{{start.index, 0}} {}

bool Log::holds(Position position) const {
  return position.index >= start_ && position.index <= last().index && at(position.index) == position;
}

std::span<const Segment> Log::segmentsFrom(LogIndex index) const {
  MAYFLY_INVARIANT(index >= start_ && index <= last().index);
  size_t number = segments_.size() - 1;
  while (segments_[number].first > index) --number;
  return std::span(segments_).subspan(number);
}

LogIndex Log::segmentEnd(LogIndex index) const {
  const auto segments = segmentsFrom(index);
  return segments.size() > 1 ? segments[1].first - 1 : last().index;
}

uint64_t Log::bytesThrough(LogIndex index) const {
  if (index == marks_.back().index) return marks_.back().totalBytes;
  const auto above = std::ranges::upper_bound(marks_, index, {}, &Mark::index);
  MAYFLY_INVARIANT(above != marks_.begin() && above != marks_.end());
  const Mark& below = above[-1];
  return below.totalBytes +
         (above->totalBytes - below.totalBytes) * (index - below.index) / (above->index - below.index);
}

LogIndex Log::batchEnd(LogIndex after, uint64_t maxBytes) const {
  const uint64_t limit = bytesThrough(after) + maxBytes;
  LogIndex low = after + 1;
  LogIndex high = segmentEnd(low);
  if (bytesThrough(high) <= limit) return high;
  while (low < high) {
    const LogIndex middle = high - (high - low) / 2;
    if (bytesThrough(middle) <= limit) {
      low = middle;
    } else {
      high = middle - 1;
    }
  }
  return low;
}

void Log::openSegment(Term term, MembershipRef membership) {
  MAYFLY_INVARIANT(term >= last().term);
  const LogIndex first = last().index + 1;
  segments_.push_back({first, term, std::move(membership)});
  extendTo(first, 0);
}

void Log::extendTo(LogIndex index, uint64_t bytes) {
  MAYFLY_INVARIANT(index > marks_.back().index);
  const Mark mark{index, marks_.back().totalBytes + bytes};
  if (marks_.size() > 1 && mark.totalBytes - marks_.end()[-2].totalBytes <= grainBytes_) marks_.pop_back();
  marks_.push_back(mark);
}

void Log::truncateAfter(LogIndex index) {
  segments_.resize(segments_.size() - segmentsFrom(index).size() + 1);
  const Mark mark{index, bytesThrough(index)};
  marks_.erase(std::ranges::lower_bound(marks_, index, {}, &Mark::index), marks_.end());
  marks_.push_back(mark);
}

void Log::compactThrough(LogIndex index) {
  segments_.erase(segments_.begin(), segments_.end() - std::ssize(segmentsFrom(index)));
  marks_.erase(marks_.begin(), std::ranges::upper_bound(marks_, index, {}, &Mark::index) - 1);
  start_ = index;
}

}  // namespace mayfly::raft
