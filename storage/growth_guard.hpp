// GrowthGuard: asked before each batch of writes, so that a command that was let in with a small request cannot fill
// memory as it runs. The server implements it. It belongs to the command.
#pragma once

#include <span>

namespace mayfly {

class Operation;
struct RecordWrite;

class GrowthGuard {
 public:
  // May wait. Throws if there is no room for what the writes add.
  virtual void admit(Operation& operation, std::span<const RecordWrite> writes) = 0;

 protected:
  ~GrowthGuard() = default;
};

}  // namespace mayfly
