#include "server/security/audit.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <system_error>

#include "server/logging/line.hpp"
#include "server/state/clients.hpp"

namespace mayfly {

Audit::Audit(std::string path, const Log& log) : path_(std::move(path)), log_(log) {
  reopen();
  log_.onReopen([this] { reopen(); }, path_);
}

Audit::~Audit() { close(file_); }

void Audit::reopen() {
  const int opened = open(path_.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
  if (opened < 0) throw std::system_error(errno, std::generic_category(), "Cannot open the audit file " + path_);
  const std::lock_guard lock(mutex_);
  if (file_ >= 0) close(file_);
  file_ = opened;
}

void Audit::record(const Client* client, std::string_view event, DocView details, ErrorCode outcome) {
  Builder out;
  out.add({{"atype", event}, {"ts", wallClockNow()}});
  if (client != nullptr) {
    const User* user = client->user().get();
    out.add(
        {{"local", client->endpoints().local}, {"remote", client->endpoints().remote}, {"appName", client->appName()}});
    addNames(out, "users", "user", user != nullptr ? AuthNames{user->name} : AuthNames());
  }
  out.add({{"param", details}, {"result", static_cast<int32_t>(outcome)}});
  constexpr size_t kMostFieldBytes = 10 * 1024;
  const std::string line = toJsonLine(out.finish(), kMostFieldBytes) + "\n";
  const std::lock_guard lock(mutex_);
  if (write(file_, line.data(), line.size()) == std::ssize(line)) return;
  log_.error(LogTopic::Access, "Cannot write to the audit file",
             {{"event", event}, {"cause", std::generic_category().message(errno)}});
}

}  // namespace mayfly
