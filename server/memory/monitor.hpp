// MemoryMonitor: a thread that reads the memory gauge, the more often the less room is left. Past the warning mark it
// shrinks the history and hands free pages back. It logs when a mark is crossed, and tells the primary when this member
// is full.
#pragma once

#include <thread>

#include "core/thread_runner.hpp"

namespace mayfly {

struct Node;

class MemoryMonitor {
 public:
  explicit MemoryMonitor(Node& node) : node_(node), thread_([this] { run(); }) {}
  MemoryMonitor(const MemoryMonitor&) = delete;
  MemoryMonitor& operator=(const MemoryMonitor&) = delete;
  ~MemoryMonitor();

 private:
  enum class Level : uint8_t { Normal, Warning, Full };

  void run();
  // Returns how many milliseconds may pass before the next look.
  int64_t look();
  void announce();

  Node& node_;
  ThreadRunner runner_;
  std::atomic<bool> stopping_{false};
  Level announced_ = Level::Normal;
  Instant nextAnnouncement_;
  std::thread thread_;
};

}  // namespace mayfly
