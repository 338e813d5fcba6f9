// Audit: a file with one line of JSON for each login, refusal and administrative change. Usable on any thread.
// A line is with the kernel before the client has its reply, and none is dropped for coming too fast.
#pragma once

#include <mutex>
#include <string>

#include "core/error.hpp"

namespace mayfly {

class Client;
class Log;

class Audit {
 public:
  // Appends to the file. Throws std::system_error if it cannot be opened.
  Audit(std::string path, const Log& log);
  Audit(const Audit&) = delete;
  Audit& operator=(const Audit&) = delete;
  ~Audit();

  // `client` is the caller's own, or null for what the server does by itself. `details` hold no secret.
  void record(const Client* client, std::string_view event, DocView details, ErrorCode outcome);

 private:
  void reopen();

  const std::string path_;
  const Log& log_;
  std::mutex mutex_;
  int file_ = -1;
};

}  // namespace mayfly
