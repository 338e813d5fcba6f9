// How a member logs in to another that it has dialled. Each dialogue serves one connection, on the replication thread.
#pragma once

#include <span>

#include "auth/credentials.hpp"
#include "replication/transport.hpp"

namespace mayfly {

// It tries each key in turn. They outlive it.
Transport::Dialogue logInByKey(std::span<const Credential> keys);
Transport::Dialogue logInByCertificate();

}  // namespace mayfly
