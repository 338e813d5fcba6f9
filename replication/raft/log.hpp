// Log: the shape of the host's log, without its payloads. Its size follows elections and megabytes, not entries.
//
// Invariants:
// - Entries come in segments of one term. Each opens with an entry that holds a membership, which applies from the
//   moment it is appended; the rest are the host's writes.
// - Entries up to start() are gone, but the term and membership at start() are known.
//
// For one thread.
#pragma once

#include <span>
#include <vector>

#include "replication/raft/membership.hpp"

namespace mayfly::raft {

struct Segment {
  LogIndex first = 0;
  Term term{};
  MembershipRef membership;
};

class Log {
 public:
  // Sizes are exact every `grainBytes` or so, and interpolated in between.
  Log(Position start, MembershipRef membership, uint64_t grainBytes);

  Position start() const { return at(start_); }
  Position last() const { return {segments_.back().term, marks_.back().index}; }
  const Segment& lastSegment() const { return segments_.back(); }
  bool holds(Position position) const;

  // These take indexes from start() to last().
  Position at(LogIndex index) const { return {segmentOf(index).term, index}; }
  const Segment& segmentOf(LogIndex index) const { return segmentsFrom(index).front(); }
  std::span<const Segment> segmentsFrom(LogIndex index) const;
  LogIndex segmentEnd(LogIndex index) const;
  uint64_t bytesBetween(LogIndex after, LogIndex through) const { return bytesThrough(through) - bytesThrough(after); }
  // Where a batch that follows `after` ends: within one segment and `maxBytes`, but after at least one entry.
  LogIndex batchEnd(LogIndex after, uint64_t maxBytes) const;

  void openSegment(Term term, MembershipRef membership);
  void extendTo(LogIndex index, uint64_t bytes);
  void truncateAfter(LogIndex index);
  void compactThrough(LogIndex index);

 private:
  struct Mark {
    LogIndex index = 0;
    uint64_t totalBytes = 0;
  };

  uint64_t bytesThrough(LogIndex index) const;

  uint64_t grainBytes_;
  LogIndex start_;
  std::vector<Segment> segments_;
  // The first is at or before start(), and the last at last().
  std::vector<Mark> marks_;
};

}  // namespace mayfly::raft
