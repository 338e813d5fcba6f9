// The keys that a document has in an index. Pure functions.
//
// A field that meets an array has one key for each element. Fields that go through the same array take their values
// from the same element; fields that meet different arrays are refused. A missing field is null, and an empty
// array at the end of a path is undefined.
#pragma once

#include <cstdint>
#include <vector>

#include "core/error.hpp"
#include "storage/byte_key.hpp"
#include "storage/schema.hpp"

namespace mayfly {

// For each field of an index, bit d is set if the first d + 1 parts of its path have led to an array.
// Empty while none has.
using MultikeyPaths = std::vector<uint64_t>;

inline uint64_t multikeyBit(size_t depth) { return uint64_t{1} << std::min<size_t>(depth, 63); }

// Sorted and distinct. Adds the arrays that it met to `multikey`, also where they yield no key.
std::vector<ByteKey> indexKeysOf(const IndexDefinition& index, DocView document, MultikeyPaths& multikey);

// Error 11000, for the `key` of `document`.
Error duplicateKeyError(const Namespace& ns, const IndexDefinition& index, DocView document, std::string_view key);

}  // namespace mayfly
