// The check that bytes from outside pass once, before any view of them is made. Pure functions.
#pragma once

#include <string_view>

#include "core/value.hpp"

namespace mayfly {

// Returns the document at the start of `bytes`. Throws InvalidBSON, or Overflow past kMaxNesting.
// Like mongod, it checks structure and leaves the encoding of strings alone.
DocView validateDocument(std::string_view bytes);

// Whether objects and arrays nest more than `levels` deep; the document itself is level 1.
bool nestsDeeperThan(DocView document, int levels);

}  // namespace mayfly
