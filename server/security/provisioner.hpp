// Provisioner: gives the set the users that the settings ask for, whenever this member becomes primary.
//
// It writes a user only if that user is missing, or its entry differs from the one last applied. So a restart or an
// election changes nothing, a password that an administrator has since changed stays, and an edited entry takes effect.
// It has a thread of its own, since each entry costs a key derivation.
#pragma once

#include <thread>

#include "core/thread_runner.hpp"

namespace mayfly {

struct Node;

class Provisioner {
 public:
  // If this member is already primary, the users exist on return.
  explicit Provisioner(Node& node);
  Provisioner(const Provisioner&) = delete;
  Provisioner& operator=(const Provisioner&) = delete;
  ~Provisioner();

 private:
  void run();
  void applyIfNewlyElected();

  Node& node_;
  ThreadRunner runner_;
  Operation operation_{runner_};
  int64_t appliedInTerm_ = 0;
  std::thread thread_;
};

}  // namespace mayfly
