// What registered collections hold, topic by topic, in the terms of Morphium's messages. Usable on any thread.
//
// Expiries are counted from the log and stored as ordinary documents, {_id: {namespace, topic}, count, through}.
// `through` is the time of the last entry counted, so a new primary can read the history again and count nothing twice.
#pragma once

#include <map>
#include <string>

#include "storage/snapshot.hpp"

namespace mayfly {

class CommitLog;

inline const Namespace kExpiries("config", "messagingExpiries");

struct Expiries {
  int64_t count = 0;
  Timestamp through;
};
// By namespace and topic.
using ExpiriesByTopic = std::map<std::pair<std::string, std::string>, Expiries>;

Document expiriesId(std::string_view ns, std::string_view topic);
// The messages that expired unprocessed in the entries from `first` to `last`, and that `data` has not counted.
ExpiriesByTopic findUncountedExpiries(const CommitLog& log, LogIndex first, LogIndex last, const Snapshot& data,
                                      Operation& operation);

struct TopicFigures {
  int64_t unprocessed = 0;
  // When the oldest of those was sent, if any says.
  std::optional<Date> oldest;
  int64_t locksHeld = 0;
  int64_t expiredUnprocessed = 0;
};
std::map<std::string, TopicFigures, std::less<>> surveyTopics(const Document& registration, const Snapshot& data,
                                                              const ExpiriesByTopic& uncounted, Operation& operation);

// The collection that a registration's field names. Null if there is none.
const Collection* findNamed(const Snapshot& data, Value dottedName);

}  // namespace mayfly
