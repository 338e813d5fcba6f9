// The fields that any command may carry beside its own. A plain value that views the request.
#pragma once

#include <optional>

#include "server/commands/concerns.hpp"
#include "server/state/cursor.hpp"

namespace mayfly {

struct Envelope {
  // Checks each field, and that the session's fields fit together.
  void read(DocView body);
  static bool hasField(std::string_view name);

  bool inTransaction() const { return autocommit.has_value(); }

  std::optional<std::string_view> database;
  std::optional<SessionId> session;
  std::optional<int64_t> txnNumber;
  // False if present.
  std::optional<bool> autocommit;
  // True if present.
  std::optional<bool> startTransaction;
  std::optional<Timestamp> clusterTime;
  // Its read preference is not `primary`.
  bool acceptsSecondary = false;
  ReadConcern readConcern;
  std::optional<WriteConcern> writeConcern;
  // 0 for no limit.
  std::optional<int64_t> maxTimeMillis;
  ApiParameters api;
};

// From {id: UUID}. Its owner is left for the caller to fill in.
SessionId parseSessionId(DocView lsid);

}  // namespace mayfly
