// Housekeeper: one thread that ends what has run out of time, and frees what is too large for an I/O thread to free.
#pragma once

#include <thread>

#include "core/thread_runner.hpp"

namespace mayfly {

struct Node;

class Housekeeper {
 public:
  explicit Housekeeper(Node& node) : node_(node), thread_([this] { run(); }) {}
  Housekeeper(const Housekeeper&) = delete;
  Housekeeper& operator=(const Housekeeper&) = delete;
  ~Housekeeper();

 private:
  void run();
  // True if there is more to do at once.
  bool sweep();
  void markTime();
  void tidyAfterElection();

  Node& node_;
  ThreadRunner runner_;
  Operation operation_{runner_};
  Instant nextSessionSweep_;
  int64_t tidiedTerm_ = 0;
  std::thread thread_;
};

}  // namespace mayfly
