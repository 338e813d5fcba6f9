// Changes to the catalog. Each is one log entry, and throws mongod's error if it cannot be made.
// Belongs to one operation.
#pragma once

#include <vector>

#include "core/operation.hpp"
#include "storage/workspace.hpp"

namespace mayfly {

class Builder;
struct CollectionChanges;

class Catalog {
 public:
  Catalog(Workspace& workspace, Operation& operation) : workspace_(workspace), operation_(operation) {}

  // Does nothing if the collection exists with the same options.
  void create(const Ref<const Schema>& schema);
  // For a write to a collection that does not exist. False if it does after all.
  bool createImplicitly(const Namespace& ns);
  // The schema that it had, or null if it did not exist.
  Ref<const Schema> drop(const Namespace& ns);
  void dropDatabase(std::string_view database);
  void rename(const Namespace& from, const Namespace& to, bool dropTarget);
  // Makes `to` a copy of the database `from` that shares its trees, so the cost does not depend on the data.
  // Returns the number of collections and views.
  size_t fork(std::string_view from, std::string_view to, bool dropTarget);

  struct IndexCounts {
    size_t before = 0;
    size_t after = 0;
    bool createdCollection = false;
  };
  // Builds beside other writers, and publishes all the indexes at once or none.
  IndexCounts createIndexes(const Namespace& ns, ArrayView specs, bool ignoreUnknownOptions);
  // `select` is a name, a list of names, a key pattern or "*". Returns how many there were.
  size_t dropIndexes(const Namespace& ns, Value select);

  // collMod. Adds the old and new values of an index's options to `reply`.
  void modify(const Namespace& ns, const CollectionChanges& changes, Builder& reply);
  // Unlike the others, these two take a log entry for each batch of documents.
  void cloneAsCapped(const Namespace& from, const Namespace& to, int64_t bytes);
  void convertToCapped(const Namespace& ns, int64_t bytes);

 private:
  Workspace& workspace_;
  Operation& operation_;
};

// Throws DatabaseDifferCase if another database has this name in other letters.
void checkDatabaseCase(const Snapshot& snapshot, std::string_view database);
// The `operationDescription` of a new collection.
Document describeCreation(const Schema& schema);
// The step that creates a collection in `snapshot`.
CatalogStep creationStep(const Snapshot& snapshot, const Ref<const Schema>& schema);
// The steps that rename a collection, in place of `replaced` unless that is null.
std::vector<CatalogStep> renamingSteps(const Ref<const Schema>& source, const Namespace& to,
                                       const Collection* replaced);
// The steps that drop a database. None if it does not exist.
std::vector<CatalogStep> databaseDropSteps(const Snapshot& snapshot, std::string_view database);

}  // namespace mayfly
