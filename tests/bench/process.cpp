#include "tests/bench/process.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <ctime>
#include <fstream>
#include <system_error>

#include "tests/bench/socket.hpp"

namespace mayfly::bench {

Process::Process(std::vector<std::string> command) {
  std::vector<char*> arguments(command.size() + 1);
  for (size_t i = 0; i < command.size(); ++i) arguments[i] = command[i].data();
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  const int error = posix_spawnp(&id_, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::system_error(error, std::generic_category(), "cannot start " + command[0]);
}

Process::~Process() {
  kill(id_, SIGKILL);
  waitpid(id_, nullptr, 0);
}

bool Process::hasExited() const {
  siginfo_t status{};
  checked(waitid(P_PID, id_, &status, WEXITED | WNOHANG | WNOWAIT), "waitid");
  return status.si_pid != 0;
}

double Process::cpuMicros() const {
  clockid_t clock{};
  if (const int error = clock_getcpuclockid(id_, &clock)) throw std::system_error(error, std::generic_category());
  timespec used{};
  checked(clock_gettime(clock, &used), "clock_gettime");
  return used.tv_sec * 1e6 + used.tv_nsec / 1e3;
}

double Process::residentBytes() const {
  double mappedPages = 0;
  double residentPages = 0;
  std::ifstream("/proc/" + std::to_string(id_) + "/statm") >> mappedPages >> residentPages;
  return residentPages * getpagesize();
}

}  // namespace mayfly::bench
