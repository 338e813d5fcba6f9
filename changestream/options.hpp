// What a $changeStream stage asks for. A plain value.
#pragma once

#include <optional>

#include "changestream/resume_token.hpp"

namespace mayfly {

enum class ImageMode : uint8_t { Off, Lookup, WhenAvailable, Required };

struct StreamOptions {
  // `ns` has an empty collection for `aggregate: 1`.
  StreamOptions(Value stage, const Namespace& ns);

  bool watchesCollection() const { return !scope.collection().empty(); }
  // Whether changes to `ns` are within the stream's scope.
  bool covers(const Namespace& ns) const;
  bool coversDatabaseOf(const Namespace& ns) const;

  // A collection, a database, or empty for the whole deployment.
  Namespace scope;
  ImageMode fullDocument = ImageMode::Off;
  ImageMode beforeChange = ImageMode::Off;
  bool expandedEvents = false;
  bool systemEvents = false;
  bool rawUpdates = false;
  std::optional<ResumeToken> after;
  std::optional<Timestamp> startAt;
};

}  // namespace mayfly
