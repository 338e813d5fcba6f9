// Views. Each is a document {_id: "db.name", viewOn, pipeline, collation} in its database's `system.views`, so views
// are replicated, dumped and read at a snapshot like any other data. No view shares its name with a collection.
// The functions that read are pure; those that write belong to one operation.
#pragma once

#include <optional>
#include <vector>

#include "core/arena.hpp"
#include "query/write/write_target.hpp"

namespace mayfly {

inline constexpr std::string_view kViewCatalog = "system.views";

class View {
 public:
  explicit View(Document stored) : stored_(std::move(stored)) {}

  Namespace ns() const { return Namespace::parse(stored_["_id"].asString()); }
  Namespace source() const { return {ns().database(), stored_["viewOn"].asString()}; }
  ArrayView pipeline() const { return stored_["pipeline"].asArray(); }
  // Empty for the simple collation.
  DocView collation() const { return stored_["collation"].isObject() ? stored_["collation"].asDocument() : DocView(); }
  // As listCollections shows them.
  Document options() const;
  const Document& stored() const { return stored_; }

 private:
  Document stored_;
};

std::optional<View> findView(const Snapshot& snapshot, const Namespace& ns);
std::vector<View> viewsOf(const Snapshot& snapshot, std::string_view database);
// Throws CommandNotSupportedOnView if it is one.
void refuseView(const Snapshot& snapshot, const Namespace& ns);

// What reading a name comes down to: stages over a collection.
struct ResolvedName {
  ResolvedName(const Snapshot& snapshot, Namespace name, Arena& arena);

  // Throws if it is a view with another collation.
  void checkCollation(const Collator* collator) const;

  Namespace ns;
  // They live in the arena.
  std::vector<Value> stages;
  // Set for a view.
  std::optional<DocView> collation;
};

// Does nothing if the same view exists. `collator` may be null.
void createView(const WriteTarget& target, std::string_view viewOn, ArrayView pipeline, const Collator* collator);
// Makes the `system.views` of the target's database, if it lacks one.
void createViewCatalog(const WriteTarget& target);
// What is not given stays as it is.
void modifyView(const WriteTarget& target, std::optional<std::string_view> viewOn, std::optional<ArrayView> pipeline);
// False if there is no such view.
bool dropView(const WriteTarget& target);

}  // namespace mayfly
