#include "server/net/fiber.hpp"

#include <sys/mman.h>

// boost::context::fiber switches stacks inside its constructor and destructor, where no sanitizer can be told.
#include <boost/context/detail/fcontext.hpp>
#include <new>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif
#ifdef __SANITIZE_THREAD__
#include <sanitizer/tsan_interface.h>
#endif

namespace mayfly {
namespace {

namespace context = boost::context::detail;

// Only the pages that a job touches take memory. Instrumented frames are several times larger.
#ifdef __SANITIZE_ADDRESS__
constexpr size_t kStackBytes = size_t{8} << 20;
#else
constexpr size_t kStackBytes = size_t{1} << 20;
#endif
constexpr size_t kGuardBytes = size_t{64} << 10;

char* mapStack() {
  void* stack = mmap(nullptr, kStackBytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE, -1, 0);
  if (stack == MAP_FAILED) throw std::bad_alloc();
  if (mprotect(stack, kGuardBytes, PROT_NONE) != 0) {
    munmap(stack, kStackBytes);
    throw std::bad_alloc();
  }
  return static_cast<char*>(stack);
}

}  // namespace

Fiber::Fiber()
    : stack_(mapStack()),
      context_(
          context::make_fcontext(stack_ + kStackBytes, kStackBytes,
                                 [](context::transfer_t first) { static_cast<Fiber*>(first.data)->loop(first.fctx); })),
      inside_{.bottom = stack_, .size = kStackBytes} {
#ifdef __SANITIZE_THREAD__
  inside_.tsanFiber = __tsan_create_fiber(0);
#endif
}

Fiber::~Fiber() {
#ifdef __SANITIZE_THREAD__
  __tsan_destroy_fiber(inside_.tsanFiber);
#endif
#ifdef __SANITIZE_ADDRESS__
  __asan_unpoison_memory_region(stack_, kStackBytes);
#endif
  munmap(stack_, kStackBytes);
}

void Fiber::loop(void* caller) {
#ifdef __SANITIZE_ADDRESS__
  __sanitizer_finish_switch_fiber(nullptr, &outside_.bottom, &outside_.size);
#endif
  context_ = caller;
  while (true) {
    job_->run();
    job_ = nullptr;
    suspend();
  }
}

bool Fiber::resume() {
  jump(outside_, inside_);
  return job_ == nullptr;
}

void Fiber::suspend() { jump(inside_, outside_); }

void Fiber::jump([[maybe_unused]] Trace& from, [[maybe_unused]] Trace& to) {
  void* const target = context_;
#ifdef __SANITIZE_ADDRESS__
  __sanitizer_start_switch_fiber(&from.fakeStack, to.bottom, to.size);
#endif
#ifdef __SANITIZE_THREAD__
  from.tsanFiber = __tsan_get_current_fiber();
  __tsan_switch_to_fiber(to.tsanFiber, 0);
#endif
  void* const other = context::jump_fcontext(target, this).fctx;
#ifdef __SANITIZE_ADDRESS__
  __sanitizer_finish_switch_fiber(from.fakeStack, &to.bottom, &to.size);
#endif
  context_ = other;
}

}  // namespace mayfly
