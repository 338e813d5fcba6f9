// The load generator: one thread, one request in flight on each connection, for a fixed time.
#pragma once

#include <algorithm>

#include "tests/bench/server.hpp"
#include "tests/bench/workloads.hpp"

namespace mayfly::bench {

// Per operation.
struct Cost {
  // The median with one connection; with several, the elapsed time over the number of operations.
  double micros;
  double serverCpuMicros;
};

template <typename Number>
double median(std::vector<Number> values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

// Warms up for a fifth of `millis` first. Throws on a wrong answer.
Cost measure(const Server& server, const Workload& workload, int64_t millis);

}  // namespace mayfly::bench
