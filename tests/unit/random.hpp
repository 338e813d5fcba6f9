// Random choices inside a RapidCheck property, which shrinks them when it fails.
#pragma once

#include <rapidcheck.h>

namespace mayfly {

// Both ends included, and evenly spread from the first trial on.
inline int64_t between(int64_t lowest, int64_t highest) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(lowest, highest + 1));
}

}  // namespace mayfly
