// IndexBuild makes an index's data from a version of the records, without the writer lock, and then catches up with
// later versions. Each round costs by what has changed since the last. Belongs to one operation.
#pragma once

#include "storage/collection.hpp"

namespace mayfly {

class IndexBuild {
 public:
  IndexBuild(Namespace ns, Ref<const IndexDefinition> definition)
      : ns_(std::move(ns)), definition_(std::move(definition)) {}

  // Returns how many records had changed. Throws for a duplicate key or a document that cannot be indexed.
  // `operation` is null under the writer lock.
  size_t catchUp(const Records& records, Operation* operation);

  const Ref<const IndexDefinition>& definition() const { return definition_; }
  const Index& index() const { return index_; }

 private:
  Namespace ns_;
  Ref<const IndexDefinition> definition_;
  Records indexed_;
  Index index_;
};

}  // namespace mayfly
