#include "changestream/registrations.hpp"

namespace mayfly {

Document findDocument(const Snapshot& snapshot, const Namespace& ns, Value id) {
  const Collection* collection = snapshot.find(ns);
  const auto record = collection != nullptr ? collection->findById(id) : std::nullopt;
  return record ? *collection->records().find(*record) : Document();
}

}  // namespace mayfly
