// What the process holds, from the allocator and the kernel. Since everything is on the one heap, documents, indexes,
// history, transactions, cursors, sorts and buffers all count, and no counter can drift. Usable on any thread.
#pragma once

#include <cstdint>

namespace mayfly {

struct MemoryReading {
  // Allocated and not freed, with the allocator's own records, the stacks and the program itself.
  int64_t live = 0;
  int64_t resident = 0;
  // Resident pages that are wholly free, and that releaseFreePages() would give back.
  int64_t releasable = 0;
};

// Takes about a tenth of a millisecond.
MemoryReading readMemory();
void releaseFreePages();
// A fork stops the thread that gives them back by itself.
void resumePurgingAfterFork();

}  // namespace mayfly
