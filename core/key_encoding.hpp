// Values as byte strings that order with memcmp exactly as compareValues orders the values.
//
// No encoding is a prefix of another, so several can be joined into a compound key, and flipping every bit of one
// reverses its order. Equal values have equal encodings, so the original type cannot be read back. Pure functions.
#pragma once

#include <string>
#include <string_view>

#include "core/value.hpp"

namespace mayfly {

class Arena;
class Collator;

void appendKey(std::string& out, Value value, const Collator* collator, bool descending = false);

// The length of the one encoded value at the start of `key`.
size_t encodedKeyLength(std::string_view key, bool descending);

// The value behind one encoding that was made without a collator, given the type of its numbers. Missing for
// whatever is not a common scalar.
Value decodeKey(std::string_view encoded, bool descending, Type numberType, Arena& arena);

// Turns `key` into the lowest string above everything that starts with it.
void advancePastPrefix(std::string& key);

}  // namespace mayfly
