// A parsed update: a replacement, operators or a pipeline. It makes new documents and touches no storage.
// Belongs to one operation.
#pragma once

#include <memory>
#include <optional>

#include "core/document.hpp"
#include "query/match/predicate.hpp"

namespace mayfly {

struct UpdateResult {
  // Null if the update changes nothing. Otherwise fit to store: `_id` first and unchanged, size and depth in bounds.
  Document after;
  // The `diff` of mongod's `$v: 2` oplog format. Null where mongod logs a replacement.
  Document diff;
};

class Update {
 public:
  struct Request {
    Value modification;  // an object or an array
    std::optional<ArrayView> arrayFilters;
    std::optional<DocView> constants;  // a statement's `c`
  };

  static std::unique_ptr<Update> parse(const Request& request, QueryContext& context);

  Update() = default;
  Update(const Update&) = delete;
  Update& operator=(const Update&) = delete;
  virtual ~Update() = default;

  virtual bool isReplacement() const = 0;
  // Whether it uses the positional `$`, and so needs MatchState::position.
  virtual bool needsPosition() const = 0;
  virtual UpdateResult apply(DocView before, std::optional<size_t> position) = 0;
  // What an upsert inserts: the filter's equalities with the update applied. The caller supplies a missing `_id`.
  virtual Document buildUpsert(const Predicate& filter) = 0;
};

}  // namespace mayfly
