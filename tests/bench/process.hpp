// A child process that is killed with its owner, and what it has cost so far.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

namespace mayfly::bench {

class Process {
 public:
  // Searches PATH for the program, and discards what it writes to stdout.
  explicit Process(std::vector<std::string> command);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  bool hasExited() const;
  // Of all its threads, in the kernel too.
  double cpuMicros() const;
  double residentBytes() const;

 private:
  pid_t id_ = 0;
};

}  // namespace mayfly::bench
