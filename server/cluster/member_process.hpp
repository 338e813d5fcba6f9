// MemberProcess: one member of `mayfly cluster`, which can be started any number of times on the same port.
//
// Invariants:
// - The port stays reserved while the member is down, so that no outgoing connection is given it.
// - No member outlives the cluster's process, however that ends.
//
// For the main thread, since the kernel ties a child's life to the thread that started it.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <thread>
#include <vector>

namespace mayfly {

class MemberProcess {
 public:
  // Port 0 picks a free one. Its log goes to standard error, each line after `label`. Throws std::system_error.
  MemberProcess(uint16_t port, std::string label);
  MemberProcess(const MemberProcess&) = delete;
  MemberProcess& operator=(const MemberProcess&) = delete;
  ~MemberProcess();

  uint16_t port() const { return port_; }
  // Zero while it is not running.
  pid_t pid();
  bool isPaused() { return pid() != 0 && isPaused_; }

  void start(const std::vector<std::string>& arguments);
  // A paused member is woken to take any signal but SIGSTOP.
  void signal(int number);
  // False unless it exited cleanly.
  bool awaitExit();

 private:
  void reap(int options);

  const std::string label_;
  int reservation_;
  uint16_t port_;
  pid_t pid_ = 0;
  int exitStatus_ = 0;
  bool isPaused_ = false;
  std::thread logCopier_;
};

}  // namespace mayfly
