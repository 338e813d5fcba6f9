// What both the overview and the metrics say about this member. Plain values.
#pragma once

#include "server/dashboard/visit.hpp"

namespace mayfly {

struct MemoryFigures {
  explicit MemoryFigures(Node& node);

  MemoryBudget::Marks marks;
  int64_t resident = 0;
  int64_t used = 0;
  int64_t documents = 0;
  int64_t indexes = 0;
  // It shares its new documents with `documents`, so the kinds can add up to more than `used`.
  int64_t history = 0;
};

struct MemberFigures {
  std::string host;
  MemberState state;
  bool isSelf;
  // Behind the member that is furthest ahead. Both are 0 for one that is down.
  int64_t lagEntries;
  int64_t lagMillis;
};

struct SetFigures {
  explicit SetFigures(Visit& visit);

  int64_t term = 0;
  std::vector<MemberFigures> members;
};

}  // namespace mayfly
