// Giving up history when memory is short. Usable on any thread.
//
// An entry shares its new documents with storage or with a later entry, so dropping it frees little more than the
// versions that it replaced. History that would free nothing is kept, however long it is.
#pragma once

namespace mayfly {

struct Node;

// Whether usage is at the reject mark. Refusals keep it just below.
bool isMemoryFull(const Node& node);

// Forgets the oldest entries until usage is back at the warning mark, or the history at its floor.
void shrinkHistory(Node& node);

// The same for writers, whose marks turn documents into history faster than the monitor looks, and would use up their
// own reserve. It does nothing unless the shortage is urgent.
void relieveUrgentShortage(Node& node);

}  // namespace mayfly
