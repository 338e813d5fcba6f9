// Dashboard: the health checks, the metrics, the API and the page. It serves from construction to destruction.
#pragma once

#include <memory>
#include <string>
#include <vector>

namespace mayfly {

struct Node;

class Dashboard {
 public:
  struct Options {
    // IP addresses.
    std::vector<std::string> addresses;
    uint16_t port = 0;
    // The names that it may be reached by, beside those that it can find out.
    std::vector<std::string> hostNames;
  };

  // The node has its meters. Throws std::runtime_error if it cannot listen.
  Dashboard(Node& node, const Options& options);
  Dashboard(const Dashboard&) = delete;
  Dashboard& operator=(const Dashboard&) = delete;
  ~Dashboard();

  std::string url() const;

 private:
  class Site;
  std::unique_ptr<Site> site_;
};

}  // namespace mayfly
