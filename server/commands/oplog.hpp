// `local.oplog.rs`: the commit log, read as a collection.
#pragma once

#include "server/state/cursor.hpp"

namespace mayfly {

struct Node;

inline bool isOplog(const Namespace& ns) { return ns.text() == "local.oplog.rs"; }

// `filter` only narrows the scan by `ts`: the caller applies all of it to the rows.
std::unique_ptr<Results> scanOplog(Node& node, QueryContext& context, DocView filter, bool newestFirst, bool tailing);

}  // namespace mayfly
