// Both ends of a SCRAM exchange (RFC 5802), without channel binding. Each object serves one exchange, on one thread at
// a time. A step that fails throws AuthenticationFailed with the cause, which is for the log and not for the other end.
#pragma once

#include "auth/credentials.hpp"

namespace mayfly {

class ScramServer {
 public:
  ScramServer(const ScramMechanism& mechanism, std::string_view clientFirst);

  const ScramMechanism& mechanism() const { return mechanism_; }
  const std::string& user() const { return user_; }
  // Any of these will do, which share their salt and their iteration count. There is at least one.
  std::string challenge(std::vector<Credential> accepted);
  // Returns the server's own proof.
  std::string verify(std::string_view clientFinal) const;

 private:
  const ScramMechanism& mechanism_;
  std::string header_;
  std::string user_;
  std::string nonce_;
  // The messages so far, as both ends sign them.
  std::string transcript_;
  std::vector<Credential> accepted_;
};

// For members, which know their key's salt beforehand and so derive nothing while they dial.
class ScramClient {
 public:
  ScramClient(Hash hash, std::string_view user, Credential key);

  std::string first() const;
  std::string answer(std::string_view serverFirst);
  void verify(std::string_view serverFinal) const;

 private:
  Hash hash_;
  Credential key_;
  std::string nonce_;
  std::string transcript_;
};

}  // namespace mayfly
