// Security: what the settings say about login and TLS, with the files that they name. Usable on any thread.
#pragma once

#include <atomic>

#include "auth/credentials.hpp"
#include "auth/directory.hpp"
#include "replication/transport.hpp"
#include "server/security/users_file.hpp"
#include "tls/contexts.hpp"

namespace mayfly {

struct Settings;

class Security {
 public:
  // Throws an Error that names the file at fault, and shows none of its secrets.
  explicit Security(const Settings& settings);

  // Otherwise clients may still log in, but anybody may do anything.
  bool isEnforced() const { return isEnforced_; }
  // Null without TLS.
  TlsContexts* tls() const { return tls_.get(); }
  const UsersFile& provisioned() const { return provisioned_; }

  const std::vector<Credential>& memberKeys() const { return memberKeys_; }
  bool isMemberCertificate(const Subject& subject) const;
  // Throws if login is enforced and that many members would have no way to know each other.
  void checkMemberCount(size_t members) const;
  // How this process proves itself to the members that it dials. It refers to this object.
  Transport::Credentials credentials() const;

  // Until replSetInitiate nothing can be stored, so the provisioned users who may run it are made up in memory.
  // Before any client is served.
  void makeEarlyUsers(const Parameters& parameters);
  // Null if there is none.
  std::shared_ptr<const User> earlyUser(const AuthName& name) const;

  // Whom a client that has not logged in stands for.
  const User& nobody() const { return nobody_; }
  // The same on this machine, until the first user exists: it may form the set and create that user. Null after that.
  const User* founder(const Directory& directory);
  void closeLocalhostException() { isExceptionOpen_ = false; }

 private:
  bool isEnforced_;
  bool hasKeyFile_;
  bool membersUseX509_;
  std::unique_ptr<TlsContexts> tls_;
  std::vector<Credential> memberKeys_;
  UsersFile provisioned_;
  std::map<AuthName, std::shared_ptr<const User>> earlyUsers_;
  User nobody_;
  User founder_;
  std::atomic<bool> isExceptionOpen_{true};
};

}  // namespace mayfly
