#include "storage/index_keys.hpp"

#include <span>

#include "core/builder.hpp"
#include "core/field_path.hpp"
#include "core/key_encoding.hpp"
#include "core/text.hpp"

namespace mayfly {
namespace {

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

std::string encode(const IndexDefinition& index, std::span<const Walk> walks) {
  std::string key;
  for (size_t i = 0; i < walks.size(); ++i) {
    const Value value = walks[i].value;
    appendKey(key, value.isMissing() ? Value::null() : value, index.collator.get(), index.fields[i].descending);
  }
  return key;
}

// Calls emit(walks) for each combination of values that makes a key.
template <typename Emit>
class KeyWalker {
 public:
  KeyWalker(const IndexDefinition& index, MultikeyPaths& multikey, Emit emit)
      : index_(index), multikey_(multikey), emit_(emit) {}

  void walk(DocView document) {
    std::vector<Walk> walks;
    walks.reserve(index_.fields.size());
    for (const IndexField& field : index_.fields) walks.push_back({document, field.path});
    expand(walks);
  }

 private:
  void markArray(size_t field, const Walk& walk) {
    multikey_.resize(index_.fields.size());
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
        fail(ErrorCode::CannotIndexParallelArrays, "cannot index parallel arrays [{}] [{}]", index_.fields[i].path,
             index_.fields[*opener].path);
      }
      opener = i;
      atArray |= uint64_t{1} << i;
    }
    if (!opener) {
      const auto present = [](const Walk& walk) { return !walk.value.isMissing(); };
      if (!index_.sparse || std::any_of(walks.begin(), walks.end(), present)) emit_(std::span<const Walk>(walks));
      return;
    }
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

  const IndexDefinition& index_;
  MultikeyPaths& multikey_;
  Emit emit_;
};

}  // namespace

std::vector<ByteKey> indexKeysOf(const IndexDefinition& index, DocView document, MultikeyPaths& multikey) {
  std::vector<ByteKey> keys;
  if (index.partialFilter && !index.partialFilter->accepts(document)) return keys;
  KeyWalker(index, multikey, [&](std::span<const Walk> walks) {
    keys.emplace_back(encode(index, walks));
  }).walk(document);
  if (keys.size() > 1) {
    std::sort(keys.begin(), keys.end());
    keys.erase(std::unique(keys.begin(), keys.end()), keys.end());
  }
  return keys;
}

Error duplicateKeyError(const Namespace& ns, const IndexDefinition& index, DocView document, std::string_view key) {
  Builder values;
  MultikeyPaths unused;
  KeyWalker(index, unused, [&](std::span<const Walk> walks) {
    if (encode(index, walks) != key) return;
    values.clear();
    for (size_t i = 0; i < walks.size(); ++i) {
      values.add(index.fields[i].path, walks[i].value.isMissing() ? Value::null() : walks[i].value);
    }
  }).walk(document);
  const DocView keyValue = values.finish();
  // Clients parse this text.
  return {ErrorCode::DuplicateKey,
          fmt::format("E11000 duplicate key error collection: {} index: {} dup key: {}", ns.text(), index.name,
                      describe(keyValue)),
          Document::of({{"keyPattern", index.keyPattern}, {"keyValue", keyValue}})};
}

}  // namespace mayfly
