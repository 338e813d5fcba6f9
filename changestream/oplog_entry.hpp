// Log entries in the shape of mongod's oplog. Pure functions.
//
// A transaction is one `applyOps`, or several if it is large; otherwise each change is a row. The clock ticks once for
// each change, so every row has a time of its own, and the last has the entry's.
#pragma once

#include <vector>

#include "core/builder.hpp"
#include "storage/log_entry.hpp"

namespace mayfly {

// The changes that one row shows. An entry without changes has one empty row.
struct OplogRow {
  size_t first = 0;
  size_t end = 0;
};

std::vector<OplogRow> oplogRows(const LogEntry& entry);
void buildOplogRow(const LogEntry& entry, OplogRow row, Builder& out);

}  // namespace mayfly
