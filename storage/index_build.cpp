#include "storage/index_build.hpp"

#include "core/operation.hpp"

namespace mayfly {

size_t IndexBuild::catchUp(const Records& records, Operation* operation) {
  size_t changed = 0;
  const auto forEachChange = [&](auto&& apply) {
    Records::compareVersions(indexed_, records, [&](RecordId record, const Document* before, const Document* after) {
      if (before != nullptr && after != nullptr && before->isSameAs(*after)) return;
      const Document older = before != nullptr ? *before : Document();
      const Document newer = after != nullptr ? *after : Document();
      if (operation != nullptr) operation->tickBytes(older.size() + newer.size());
      apply(record, newer, KeyChanges(*definition_, older, newer));
    });
  };
  // All removals go first, or a key that has moved between two records would look like a duplicate.
  if (!indexed_.empty()) {
    forEachChange([&](RecordId record, const Document&, const KeyChanges& keys) { index_.removeKeys(keys, record); });
  }
  forEachChange([&](RecordId record, const Document& document, const KeyChanges& keys) {
    for (const ByteKey& key : keys.added) {
      if (definition_->unique && index_.find(key.view()))
        throw duplicateKeyError(ns_, *definition_, document.view(), key.view());
    }
    index_.addKeys(keys, record);
    ++changed;
  });
  indexed_ = records;
  return changed;
}

}  // namespace mayfly
