// What is kept of a password for SCRAM, in mongod's form. Plain values and pure functions; deriving takes milliseconds.
#pragma once

#include <vector>

#include "auth/crypto.hpp"
#include "core/builder.hpp"

namespace mayfly {

struct ScramMechanism {
  std::string_view name;
  Hash hash;
};
inline constexpr ScramMechanism kScramSha1{"SCRAM-SHA-1", Hash::Sha1};
inline constexpr ScramMechanism kScramSha256{"SCRAM-SHA-256", Hash::Sha256};
inline constexpr std::string_view kX509Mechanism = "MONGODB-X509";

// Null if there is none.
const ScramMechanism* findScramMechanism(std::string_view name);

struct Credential {
  int32_t iterations = 0;
  std::string salt;
  std::string storedKey;
  std::string serverKey;
  // What the client proves that it has. Set only by derive(), and never stored.
  std::string clientKey;

  // `password` has been prepared.
  static Credential derive(Hash hash, std::string_view password, std::string salt, int32_t iterations);
  // From the `credentials` of a user's record. Nothing if it has no such entry, or a damaged one.
  static std::optional<Credential> stored(Value credentials, const ScramMechanism& mechanism);
  void addTo(Builder& out, const ScramMechanism& mechanism) const;
};

// As the client does before it derives a key: SASLprep, or for SHA-1 MongoDB's digest with the user's name.
// Throws mongod's error for a password that cannot be prepared.
std::string preparePassword(const ScramMechanism& mechanism, std::string_view user, std::string_view password);

}  // namespace mayfly
