// Snapshot: the root of all data at one log position. Once published it never changes, so any thread may read it
// for as long as it holds a reference. A copy costs two pointers, and is what a commit or a transaction changes.
#pragma once

#include <string_view>
#include <vector>

#include "storage/collection.hpp"
#include "storage/log_entry.hpp"

namespace mayfly {

class Snapshot : public RefCounted {
 public:
  using SessionRecords = Tree<ByteKey, Ref<const SessionRecord>, 8, 8>;

  // The last log entry that it includes.
  LogPosition position;
  Date wallTime;
  // By session id.
  SessionRecords sessions;

  // Null if there is none.
  const Collection* find(const Namespace& ns) const {
    const auto* found = collections_.find(std::string_view(ns.text()));
    return found != nullptr ? found->get() : nullptr;
  }
  // Null unless there is a collection with that very schema.
  const Collection* findUnchanged(const Ref<const Schema>& schema) const {
    const Collection* collection = find(schema->ns);
    return collection != nullptr && collection->schemaRef() == schema ? collection : nullptr;
  }
  // Both in order of name.
  std::vector<const Collection*> collectionsOf(std::string_view database) const;
  std::vector<const Collection*> allCollections() const { return collectionsWithPrefix(""); }
  std::vector<std::string_view> databases() const;

  // The collection exists.
  Collection& edit(const Namespace& ns) { return unshare(collections_.edit(std::string_view(ns.text()))); }
  void add(Ref<const Collection> collection);
  // `built` holds the data of the indexes that the change adds.
  void applyCatalogChange(const Change& change, std::vector<Index> built = {});
  void recordSession(Ref<SessionRecord> record);

 private:
  std::vector<const Collection*> collectionsWithPrefix(std::string_view prefix) const;

  // Every write copies a path of this tree and of the sessions', so their nodes are small.
  Tree<ByteKey, Ref<const Collection>, 8, 8> collections_;
};

// The document with that `_id`. Null if there is none, or no such collection.
Document findDocument(const Collection* collection, Value id);
inline Document findDocument(const Snapshot& data, const Namespace& ns, Value id) {
  return findDocument(data.find(ns), id);
}

}  // namespace mayfly
