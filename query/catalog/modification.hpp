// What a collMod command asks for. It views the command.
#pragma once

#include <optional>

#include "core/arguments.hpp"

namespace mayfly {

struct IndexChanges {
  explicit IndexChanges(DocView spec);

  std::optional<std::string_view> name;
  std::optional<DocView> keyPattern;
  std::optional<int64_t> expireAfterSeconds;
  std::optional<Flag> hidden, unique, prepareUnique, forceNonUnique;
};

struct CollectionChanges {
  // Fields that `tolerated` names are passed over.
  CollectionChanges(DocView command, FieldFilter tolerated);

  // The name of an option that is given and that a view cannot have; empty if there is none.
  std::string_view optionForCollections() const;

  std::optional<IndexChanges> index;
  std::optional<DocView> validator, images;
  std::optional<std::string_view> validationLevel, validationAction;
  std::optional<int64_t> cappedSize, cappedMax;
  // A number, or null for "off".
  Value expireAfterSeconds;
  std::optional<std::string_view> viewOn;
  std::optional<ArrayView> pipeline;
  std::optional<Uuid> expectedUuid;
  Flag dryRun;
};

}  // namespace mayfly
