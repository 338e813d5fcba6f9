// A parsed projection of `find`, of `findAndModify` or of a stage. Belongs to one query.
#pragma once

#include <memory>

#include "query/match/predicate.hpp"

namespace mayfly {

class Projection {
 public:
  // Null for an empty spec. `filter` serves the positional `$`, and must outlive the projection.
  static std::unique_ptr<Projection> parseForFind(DocView spec, const Predicate& filter, QueryContext& context);
  // The specifications of $project and of $set.
  static std::unique_ptr<Projection> parseForStage(DocView spec, QueryContext& context);
  static std::unique_ptr<Projection> parseAddedFields(DocView spec, QueryContext& context);

  Projection() = default;
  Projection(const Projection&) = delete;
  Projection& operator=(const Projection&) = delete;
  virtual ~Projection() = default;

  // The result lasts until the next call.
  virtual DocView apply(Row row) = 0;
  // Whether the value at `path` is certain to stay as it is.
  virtual bool preserves(std::string_view /*path*/) { return false; }
  // Ends the last result early, and frees what buffers it can.
  virtual void releaseResult() {}
};

}  // namespace mayfly
