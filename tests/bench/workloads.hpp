// The timed rows of the benchmark.
#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "core/builder.hpp"

namespace mayfly::bench {

// What one connection does, over and over. An operation is a fixed number of steps, each one command.
class Script {
 public:
  virtual ~Script() = default;
  virtual int steps() const { return 1; }
  virtual void write(int step, Builder& command) = 0;
  // Asked only of a reply that reports success.
  virtual bool isRight(int step, DocView reply) const = 0;
};

// A connection's place among those of its row.
struct Seat {
  int32_t number;
  int32_t count;
};

struct Workload {
  std::string_view name;
  std::string_view title;
  int32_t connections;
  std::unique_ptr<Script> (*script)(Seat);
  // How many times faster than mongod Mayfly must be; zero for no target.
  double target = 0;
  // False where the network's share is too small to matter.
  bool hasFloor = true;
};

// In running order: the rows that write come last, as they change the others' answers.
std::span<const Workload> workloads();

}  // namespace mayfly::bench
