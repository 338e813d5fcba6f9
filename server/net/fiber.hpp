// Fiber: a stack on which a job can stop, and go on later, perhaps on another thread. That lets commands be plain
// sequential code and still hold no thread while they wait. One thread at a time runs a fiber.
#pragma once

#include <cstddef>

namespace mayfly {

class Fiber {
 public:
  class Job {
   public:
    virtual void run() noexcept = 0;

   protected:
    ~Job() = default;
  };

  // Throws std::bad_alloc if there is no room for a stack.
  Fiber();
  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;
  // It has no job in progress.
  ~Fiber();

  void assign(Job& job) { job_ = &job; }
  // Runs the job until it suspends or ends. True if it has ended.
  bool resume();
  // From inside the job: returns from resume().
  void suspend();

 private:
  // What the sanitizers need to follow a switch of stacks.
  struct Trace {
    void* tsanFiber = nullptr;
    void* fakeStack = nullptr;
    const void* bottom = nullptr;
    size_t size = 0;
  };

  [[noreturn]] void loop(void* caller);
  void jump(Trace& from, Trace& to);

  char* stack_;
  // Of whichever side is not running.
  void* context_;
  Job* job_ = nullptr;
  Trace inside_;
  Trace outside_;
};

}  // namespace mayfly
