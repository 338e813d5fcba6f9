// Profiler: what this member remembers of finished operations. Usable on any thread.
#pragma once

namespace mayfly {

// What one command has done, for the profiler. Belongs to that command.
struct OperationFigures {};

class Profiler {};

}  // namespace mayfly
