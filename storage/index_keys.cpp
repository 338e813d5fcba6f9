#include "storage/index_keys.hpp"

#include <cmath>

#include "core/builder.hpp"
#include "core/field_path.hpp"
#include "core/hashed_key.hpp"
#include "core/key_encoding.hpp"
#include "core/text.hpp"

namespace mayfly {
namespace {

using Holds = IndexField::Holds;

// A long field or path is repeated in every key beside it, so keys can be far larger than their document.
constexpr size_t kMostKeyBytesPerDocument = size_t{256} << 20;
constexpr size_t kTypedFields = 16;
enum TypeBit : uint8_t { kInt32 = 1, kInt64 = 2, kDouble = 4, kUnreadable = 8 };

uint64_t typeBit(Value value) {
  switch (value.type()) {
    case Type::Int32: return kInt32;
    case Type::Int64: return kInt64;
    case Type::Double: return value.asDouble() == 0 && std::signbit(value.asDouble()) ? kUnreadable : kDouble;
    case Type::Decimal:
    case Type::Symbol: return kUnreadable;
    default: return 0;
  }
}

// How far one field's path has been followed.
struct Walk {
  Value value;
  std::optional<std::string_view> rest;
  size_t depth = 0;
  // The value is an array's element, which is not opened again even if it is an array.
  bool isElement = false;
};

bool namesFieldOfElement(ArrayView array, std::string_view name) {
  for (const Value element : array) {
    if (element.isObject() && element.asDocument().has(name)) return true;
  }
  return false;
}

// Calls emit(walks) for each combination of values that makes a key.
template <typename Emit>
class KeyWalker {
 public:
  KeyWalker(std::span<const IndexField> fields, MultikeyPaths& multikey, Emit emit)
      : fields_(fields), multikey_(multikey), emit_(emit) {}

  void walk(DocView document) {
    std::vector<Walk> walks;
    walks.reserve(fields_.size());
    for (const IndexField& field : fields_) walks.push_back({document, field.path});
    expand(walks);
  }

 private:
  void markArray(size_t field, const Walk& walk) {
    multikey_.resize(fields_.size());
    multikey_[field] |= multikeyBit(walk.depth - 1);
  }

  // Follows the path to its end, or to an array that has to be opened. True in the second case.
  bool advance(size_t field, Walk& walk) {
    while (true) {
      const bool atArray = walk.value.isArray() && !walk.isElement;
      if (atArray) markArray(field, walk);
      if (!walk.rest) return atArray;
      const PathStep step(*walk.rest);
      if (atArray && !namesPosition(walk.value.asArray(), step.name)) return true;
      const bool canDescend = atArray || walk.value.isObject();
      walk = canDescend ? Walk{walk.value.asDocument()[step.name], step.rest, walk.depth + 1} : Walk{};
    }
  }

  static bool namesPosition(ArrayView array, std::string_view name) {
    if (!arrayPosition(name)) return false;
    if (!namesFieldOfElement(array, name)) return true;
    if (array.asDocument().has(name)) {
      fail(ErrorCode{16746},
           "Ambiguous field name found in array (do not use numeric field names in embedded elements in an array), "
           "field: '{}'",
           name);
    }
    return false;
  }

  void expand(std::vector<Walk>& walks) {
    std::optional<size_t> opener;
    uint64_t atArray = 0;
    for (size_t i = 0; i < walks.size(); ++i) {
      if (!advance(i, walks[i])) continue;
      if (opener && walks[*opener].value.bytes().data() != walks[i].value.bytes().data()) {
        fail(ErrorCode::CannotIndexParallelArrays, "cannot index parallel arrays [{}] [{}]", fields_[i].path,
             fields_[*opener].path);
      }
      opener = i;
      atArray |= uint64_t{1} << i;
    }
    if (!opener) return emit_(std::span<const Walk>(walks));
    std::vector<Walk> inner;
    const auto expandElement = [&](Value element) {
      inner = walks;
      for (size_t i = 0; i < inner.size(); ++i) {
        if ((atArray >> i & 1) == 0) continue;
        inner[i].value = element;
        inner[i].isElement = true;
      }
      expand(inner);
    };
    const ArrayView array = walks[*opener].value.asArray();
    if (array.empty()) expandElement(Value::undefined());
    for (const Value element : array) expandElement(element);
  }

  std::span<const IndexField> fields_;
  MultikeyPaths& multikey_;
  Emit emit_;
};

Value partOf(Value value) { return value; }
Value partOf(const Walk& walk) { return walk.value; }

// Calls visit(parts) for each key, with a span of values or of walks.
template <typename Visit>
void forEachKey(const IndexDefinition& index, DocView document, MultikeyPaths& arrays, const Visit& visit) {
  if (index.keySource) return index.keySource->forEachKey(index, document, arrays, visit);
  KeyWalker(index.fields, arrays, [&](std::span<const Walk> walks) {
    if (index.kind == IndexKind::Hashed && !arrays.empty())
      fail(ErrorCode{16766}, "hashed indexes do not support array values, and '{}' is one", index.name);
    const auto present = [](const Walk& walk) { return !walk.value.isMissing(); };
    if (!index.sparse || std::any_of(walks.begin(), walks.end(), present)) visit(walks);
  }).walk(document);
}

Value storedPart(const IndexDefinition& index, size_t field, Value value) {
  value = nullIfMissing(value);
  return index.fields[field].holds == Holds::Hash ? hashedPart(value, index.collator.get()) : value;
}

template <typename Parts>
std::string encode(const IndexDefinition& index, Parts parts) {
  std::string key;
  for (size_t i = 0; i < parts.size(); ++i) appendKeyPart(key, index, i, storedPart(index, i, partOf(parts[i])));
  return key;
}

}  // namespace

std::optional<Type> KeyTraits::numberType(size_t field) const {
  switch (field < kTypedFields ? types >> (field * 4) & 0xf : uint64_t{kUnreadable}) {
    case 0:
    case kInt32: return Type::Int32;
    case kInt64: return Type::Int64;
    case kDouble: return Type::Double;
    default: return std::nullopt;
  }
}

std::vector<ByteKey> indexKeysOf(const IndexDefinition& index, DocView document, KeyTraits& traits) {
  std::vector<ByteKey> keys;
  if (index.partialFilter && !index.partialFilter->accepts(document)) return keys;
  size_t bytes = 0;
  forEachKey(index, document, traits.arrays, [&](auto parts) {
    bytes += keys.emplace_back(encode(index, parts)).view().size();
    if (bytes > kMostKeyBytesPerDocument)
      fail(ErrorCode::CannotBuildIndexKeys, "the document's keys in index {} would pass 256 MiB", index.name);
    for (size_t i = 0; i < std::min(parts.size(), kTypedFields); ++i)
      traits.types |= typeBit(partOf(parts[i])) << (i * 4);
  });
  if (keys.size() > 1) {
    std::sort(keys.begin(), keys.end());
    keys.erase(std::unique(keys.begin(), keys.end()), keys.end());
  }
  return keys;
}

std::vector<Value> indexedValuesAt(std::string_view path, DocView document, uint64_t& arrays) {
  const IndexField field{path};
  MultikeyPaths met;
  std::vector<Value> values;
  KeyWalker({&field, 1}, met, [&](std::span<const Walk> walks) { values.push_back(walks[0].value); }).walk(document);
  if (!met.empty()) arrays |= met.front();
  return values;
}

Value hashedPart(Value value, const Collator* collator) {
  if (collator == nullptr || !(value.isString() || value.is(Type::Symbol) || value.isContainer()))
    return Date{hashedKey(value)};
  std::string collated;
  appendKey(collated, value, collator);
  return Date{hashedKey(collated)};
}

void appendKeyPart(std::string& key, const IndexDefinition& index, size_t field, Value part) {
  const IndexField& shape = index.fields[field];
  appendKey(key, part, shape.holds == Holds::Value ? index.collator.get() : nullptr, shape.descending);
}

Document describeKey(const IndexDefinition& index, DocView document, std::string_view key) {
  Builder values;
  MultikeyPaths unused;
  forEachKey(index, document, unused, [&](auto parts) {
    if (encode(index, parts) != key) return;
    values.clear();
    for (size_t i = 0; i < parts.size(); ++i) {
      const Holds holds = index.fields[i].holds;
      const Value part = storedPart(index, i, partOf(parts[i]));
      const bool isBits = holds == Holds::Hash || (holds == Holds::Cell && !part.isNullish());
      const bool isWildcard = index.kind == IndexKind::Wildcard && i > 0 && index.fields[i - 1].holds == Holds::Label;
      values.add(isWildcard ? partOf(parts[i - 1]).bytes() : index.fields[i].path, isBits ? part.asInt64() : part);
    }
  });
  return Document(values.finish());
}

Error duplicateKeyError(const Namespace& ns, const IndexDefinition& index, DocView document, std::string_view key) {
  const Document values = describeKey(index, document, key);
  const DocView keyValue = values.view();
  // Clients parse this text.
  return {ErrorCode::DuplicateKey,
          fmt::format("E11000 duplicate key error collection: {} index: {} dup key: {}", ns.text(), index.name,
                      describe(keyValue)),
          Document::of({{"keyPattern", index.keyPattern}, {"keyValue", keyValue}})};
}

}  // namespace mayfly
