// Operation: one running command, as the code that does its work sees it.
//
// Work is plain blocking-style code. Every loop whose length depends on data calls tick(). That is where work which
// has outgrown an I/O thread moves to a worker, and where killOp and maxTimeMS take effect by throwing. So a call to
// tick() or to anything that waits may return on another thread: never make one while holding a mutex, in a catch
// block or in a destructor. kill() may be called from any thread; the rest belongs to the running command.
#pragma once

#include <atomic>
#include <cstdint>

#include "core/clock.hpp"
#include "core/error_codes.hpp"

namespace mayfly {

// What an operation runs on: a fiber in the server, or a thread of its own.
class Runner {
 public:
  // Continues where long work and blocking do no harm, and lets other such work take a turn.
  virtual void moveToWorker() = 0;
  virtual bool mayBlock() const = 0;
  // Returns after wake() or at the deadline, and possibly earlier. A wake() that came first is not lost.
  virtual void park(Instant deadline) = 0;
  // From any thread.
  virtual void wake() = 0;

 protected:
  ~Runner() = default;
};

class Operation {
 public:
  explicit Operation(Runner& runner) : runner_(runner) {}

  // One unit is about the cost of looking at one small document.
  void tick(int64_t units = 1) {
    budget_ -= units;
    if (budget_ < 0) checkpoint();
  }
  // Before work that is proportional to a number of bytes.
  void tickBytes(size_t bytes) {
    if (bytes > kMostInlineBytes) expectLongWork();
    tick(1 + static_cast<int64_t>(bytes / kBytesPerUnit));
  }
  // Before work that is known to be long and cannot tick, such as a sort.
  void expectLongWork();
  // Throws if the operation was killed or is past its deadline.
  void checkInterrupt() const;
  // Holds no thread. Returns early when woken; throws as checkInterrupt() does.
  void park(Instant until);
  void sleepUntil(Instant until);

  void setDeadline(Instant deadline, ErrorCode whenPassed = ErrorCode::MaxTimeMSExpired) {
    deadline_ = deadline;
    deadlineError_ = whenPassed;
  }
  Instant deadline() const { return deadline_; }
  Instant started() const { return started_; }
  void kill(ErrorCode reason);
  bool isKilled() const { return killed_.load() != ErrorCode::Ok; }
  Runner& runner() const { return runner_; }

 private:
  static constexpr int64_t kUnitsPerCheckpoint = 256;
  static constexpr size_t kBytesPerUnit = 256;
  static constexpr size_t kMostInlineBytes = size_t{256} * 1024;

  void checkpoint();

  Runner& runner_;
  int64_t budget_ = kUnitsPerCheckpoint;
  const Instant started_ = Instant::now();
  Instant sliceStarted_ = started_;
  Instant deadline_ = Instant::never();
  ErrorCode deadlineError_ = ErrorCode::MaxTimeMSExpired;
  std::atomic<ErrorCode> killed_{ErrorCode::Ok};
};

}  // namespace mayfly
