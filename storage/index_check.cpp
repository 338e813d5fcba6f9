#include "storage/index_check.hpp"

#include "core/operation.hpp"

namespace mayfly {

IndexFaults checkIndex(const IndexDefinition& definition, const Index& index, const Records& records,
                       Operation& operation) {
  IndexFaults faults{.extra = index.entries().size()};
  for (auto record = records.first(); record.valid(); record.next()) {
    operation.tickBytes(record.value().size());
    KeyTraits traits;
    for (const ByteKey& key : indexKeysOf(definition, record.value().view(), traits)) {
      if (index.entries().find(IndexProbe{key.view(), record.key()}) != nullptr) {
        --faults.extra;
      } else {
        ++faults.missing;
      }
    }
    uint64_t unnoted = 0;
    for (size_t at = 0; at < traits.arrays.size(); ++at) unnoted |= traits.arrays[at] & ~index.multikeyBits(at);
    if (unnoted != 0) ++faults.unnotedArrays;
  }
  if (definition.unique) faults.duplicated = recordsSharingKeys(index, operation).size();
  return faults;
}

std::vector<std::vector<RecordId>> recordsSharingKeys(const Index& index, Operation& operation) {
  std::vector<std::vector<RecordId>> groups;
  std::vector<RecordId> run;
  for (auto entry = index.entries().first(); entry.valid();) {
    const ByteKey& key = entry.key().key;
    for (run.clear(); entry.valid() && entry.key().key == key; entry.next()) {
      operation.tick();
      run.push_back(entry.key().record);
    }
    if (run.size() > 1) groups.push_back(run);
  }
  return groups;
}

}  // namespace mayfly
