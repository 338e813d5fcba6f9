// The vocabulary of the Raft core: who speaks, when, and about which entry. Plain values, usable on any thread.
#pragma once

#include <compare>
#include <cstdint>

namespace mayfly::raft {

enum class Term : int64_t {};
using LogIndex = uint64_t;
using Millis = int64_t;

// The host's number for a member's name. It means the same member in every configuration.
using MemberId = uint32_t;

// Drawn at random by each process. Zero stands for none.
struct Incarnation {
  uint64_t high = 0;
  uint64_t low = 0;

  explicit operator bool() const { return high != 0 || low != 0; }
  bool operator==(const Incarnation&) const = default;
};

// One run of one member. This is Raft's "server": a restart makes a new one, so none ever forgets.
struct Process {
  MemberId member = 0;
  Incarnation incarnation;

  bool operator==(const Process&) const = default;
};

struct Position {
  Term term{};
  LogIndex index = 0;

  auto operator<=>(const Position&) const = default;
};

struct Now {
  // Never runs backwards. Timeouts depend on it; safety does not.
  Millis steady = 0;
  // Since 1970. Only a founding reads it.
  Millis calendar = 0;
};

}  // namespace mayfly::raft
