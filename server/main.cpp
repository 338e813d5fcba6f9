#include <sys/resource.h>

#include <csignal>
#include <exception>

#include "server/cluster/prompt.hpp"
#include "server/server.hpp"

// Read by jemalloc: hand freed pages back to the system even while the server is idle.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" const char* const malloc_conf = "background_thread:true";

namespace {

// Every connection takes a file descriptor, and the usual soft limit is 1,024.
void raiseFileLimit() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

int serveUntilSignalled(const mayfly::Settings& settings) {
  // Blocked before any thread starts, so that only sigwait sees them.
  sigset_t stopSignals;
  sigemptyset(&stopSignals);
  sigaddset(&stopSignals, SIGINT);
  sigaddset(&stopSignals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &stopSignals, nullptr);
  (void)std::signal(SIGPIPE, SIG_IGN);
  raiseFileLimit();

  const mayfly::Log log({});
  try {
    mayfly::Server server(settings, log);
    int received = 0;
    sigwait(&stopSignals, &received);
    log.info("Shutting down");
    server.shutDown();
    return 0;
  } catch (const std::exception& error) {
    log.error(error.what());
    return 1;
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc > 1 && std::string_view(argv[1]) == "cluster") return mayfly::runCluster({argv + 2, argv + argc});
  const auto settings = mayfly::readSettings(argc, argv);
  if (const auto* valid = std::get_if<mayfly::Settings>(&settings)) return serveUntilSignalled(*valid);
  return *std::get_if<int>(&settings);
}
