// Runs an operation on the calling thread and blocks it to wait: for background threads and unit tests.
#pragma once

#include <condition_variable>
#include <mutex>

#include "core/operation.hpp"

namespace mayfly {

class ThreadRunner final : public Runner {
 public:
  void moveToWorker() override {}
  bool mayBlock() const override { return true; }
  void park(Instant deadline) override;
  void wake() override;

 private:
  std::mutex mutex_;
  std::condition_variable woken_;
  bool wakePending_ = false;
};

}  // namespace mayfly
