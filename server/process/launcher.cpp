#include "server/process/launcher.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <thread>

#include "server/memory/gauge.hpp"
#include "server/process/system.hpp"

namespace mayfly {
namespace {

constexpr std::chrono::milliseconds kPollInterval(10);

int openFolder(const std::string& path) {
  const int folder = open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  checkSystemCall(folder >= 0, "Cannot open " + path);
  return folder;
}

// Zero if it is in another namespace of process ids.
std::optional<pid_t> claimantOf(int folder) {
  flock wanted{.l_type = F_WRLCK, .l_whence = SEEK_SET};
  checkSystemCall(fcntl(folder, F_GETLK, &wanted) == 0, "Cannot tell who uses the folder");
  return wanted.l_type == F_UNLCK ? std::nullopt : std::optional(wanted.l_pid);
}

}  // namespace

std::optional<int> Background::enter() {
  int ends[2];
  checkSystemCall(pipe2(ends, O_CLOEXEC) == 0, "Cannot fork");
  const pid_t child = fork();
  checkSystemCall(child >= 0, "Cannot fork");
  close(ends[child == 0 ? 0 : 1]);
  if (child == 0) {
    toParent_ = ends[1];
    setsid();
    resumePurgingAfterFork();
    return std::nullopt;
  }
  if (char ready = 0; read(ends[0], &ready, 1) == 1) {
    // Scripts look for mongod's words.
    fmt::print("forked process: {}\nchild process started successfully, parent exiting\n", child);
    return 0;
  }
  int status = 0;
  waitpid(child, &status, 0);
  return WIFEXITED(status) && WEXITSTATUS(status) != 0 ? WEXITSTATUS(status) : 1;
}

void Background::reportReady() const {
  if (toParent_ < 0) return;
  const int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) dup2(nothing, stream);
  close(nothing);
  // If the old process has gone, there is nobody to tell.
  [[maybe_unused]] const ssize_t written = write(toParent_, "", 1);
  close(toParent_);
}

NoticeFile::NoticeFile(std::string path, const std::string& line) : path_(std::move(path)) {
  if (!path_.empty())
    checkSystemCall((std::ofstream(path_) << line + "\n" << std::flush).good(), "Cannot write " + path_);
}

NoticeFile::~NoticeFile() {
  std::error_code ignored;
  if (is_regular_file(std::filesystem::symlink_status(path_, ignored))) std::filesystem::remove(path_, ignored);
}

void claimFolder(const std::string& path) {
  const flock claim{.l_type = F_RDLCK, .l_whence = SEEK_SET};
  checkSystemCall(fcntl(openFolder(path), F_SETLK, &claim) == 0, "Cannot lock " + path);
}

void stopServerAt(const std::string& path) {
  const int folder = openFolder(path);
  const std::optional<pid_t> server = claimantOf(folder);
  if (!server) throw std::runtime_error(fmt::format("No server is running with the folder {}", path));
  if (*server <= 0)
    throw std::runtime_error(fmt::format("The server with the folder {} is in another container", path));
  checkSystemCall(kill(*server, SIGTERM) == 0, fmt::format("Cannot stop process {}", *server));
  fmt::print("Stopping process {}\n", *server);
  while (claimantOf(folder) == server) std::this_thread::sleep_for(kPollInterval);
}

}  // namespace mayfly
