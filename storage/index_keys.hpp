// The keys that a document has in an index. Pure functions.
//
// A field that meets an array has one key for each element. Fields that go through the same array take their values
// from the same element; fields that meet different arrays are refused. A missing field is null, and an empty
// array at the end of a path is undefined.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "core/error.hpp"
#include "storage/byte_key.hpp"
#include "storage/schema.hpp"

namespace mayfly {

// For each field of an index, bit d is set if the first d + 1 parts of its path have led to an array.
// Empty while none has.
using MultikeyPaths = std::vector<uint64_t>;

inline uint64_t multikeyBit(size_t depth) { return uint64_t{1} << std::min<size_t>(depth, 63); }

// What an index's keys do not tell about the values behind them.
struct KeyTraits {
  MultikeyPaths arrays;
  // Four bits for each of the first sixteen fields: the types met among those that encode alike.
  uint64_t types = 0;

  // The type of every number in that field. Nothing if its numbers and strings cannot be read back from keys.
  std::optional<Type> numberType(size_t field) const;
};

// Takes the parts of one key, one for each field of the index.
using KeyVisitor = std::function<void(std::span<const Value>)>;

// Makes the keys of the index kinds that need the query language. `query` implements it.
class KeySource {
 public:
  KeySource() = default;
  KeySource(const KeySource&) = delete;
  KeySource& operator=(const KeySource&) = delete;
  virtual ~KeySource() = default;

  // Never suspends. Throws if the document cannot be indexed.
  virtual void forEachKey(const IndexDefinition& index, DocView document, MultikeyPaths& arrays,
                          const KeyVisitor& visit) const = 0;
};

// Sorted and distinct. Adds to `traits`, also where an array yields no key.
std::vector<ByteKey> indexKeysOf(const IndexDefinition& index, DocView document, KeyTraits& traits);

// The values that an index on `path` alone would hold; missing where the path leads nowhere. Adds to `arrays`.
std::vector<Value> indexedValuesAt(std::string_view path, DocView document, uint64_t& arrays);

// What a hashed field holds for `value`. It is a date, whose encoding orders 64 bits in the fewest bytes.
Value hashedPart(Value value, const Collator* collator);

void appendKeyPart(std::string& key, const IndexDefinition& index, size_t field, Value part);

// The `key` of `document`, as an object with a field for each part.
Document describeKey(const IndexDefinition& index, DocView document, std::string_view key);

// Error 11000, for the `key` of `document`.
Error duplicateKeyError(const Namespace& ns, const IndexDefinition& index, DocView document, std::string_view key);

}  // namespace mayfly
