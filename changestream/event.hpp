// Change events, in mongod's shape, from log entries. Pure functions.
#pragma once

#include "changestream/options.hpp"
#include "core/builder.hpp"

namespace mayfly {

class Engine;

bool raisesEvent(const LogEntry& entry, uint32_t operation, const StreamOptions& options);
// Whether the change ends a stream that sees its event.
bool invalidates(const Change& change, const StreamOptions& options);

// `token` names the operation in `entry`. `engine` serves `updateLookup`.
void buildEvent(const LogEntry& entry, const ResumeToken& token, const StreamOptions& options, const Engine& engine,
                Builder& out);

}  // namespace mayfly
