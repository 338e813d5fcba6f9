// The Raft core's messages as bytes, without the entries or the chunk that may follow one. docs/formats.md has the
// layout. For the thread of the Roll.
#pragma once

#include "replication/format/bytes.hpp"
#include "replication/raft/messages.hpp"
#include "replication/roll.hpp"

namespace mayfly {

void putMessage(ByteWriter& out, const raft::Message& message, const Roll& roll);
// The connection says who sent it. Throws for one that no process could have made.
raft::Message readMessage(ByteReader& in, raft::MemberId sender, Roll& roll);

}  // namespace mayfly
