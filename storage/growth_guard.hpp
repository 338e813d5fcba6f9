// GrowthGuard: asked before each batch of writes, so that a command that was let in with a small request cannot fill
// memory as it runs. The server implements it. Usable on any thread.
#pragma once

#include <span>

namespace mayfly {

struct RecordWrite;

class GrowthGuard {
 public:
  // Throws if there is no room for what the writes add.
  virtual void admit(std::span<const RecordWrite> writes) = 0;

 protected:
  ~GrowthGuard() = default;
};

}  // namespace mayfly
