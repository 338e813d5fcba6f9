// The stages that begin a pipeline with what the server knows of itself. Each lives beside the commands of its topic.
#pragma once

#include <vector>

#include "core/document.hpp"
#include "core/namespace.hpp"

namespace mayfly {

struct CommandCall;

// `ns` has an empty collection for `aggregate: 1`.
std::vector<Document> listCurrentOperations(CommandCall& call, const Namespace& ns, Value spec);
std::vector<Document> listLocalSessions(CommandCall& call, const Namespace& ns, Value spec);
std::vector<Document> listSessions(CommandCall& call, const Namespace& ns, Value spec);
std::vector<Document> listCollectionStatistics(CommandCall& call, const Namespace& ns, Value spec);
std::vector<Document> listIndexStatistics(CommandCall& call, const Namespace& ns, Value spec);
std::vector<Document> listCatalog(CommandCall& call, const Namespace& ns, Value spec);
std::vector<Document> listClusterCatalog(CommandCall& call, const Namespace& ns, Value spec);

struct ServerStage {
  std::string_view name;
  std::vector<Document> (*list)(CommandCall& call, const Namespace& ns, Value spec);
  bool isStable = false;
  // It reads a snapshot, so any read concern applies.
  bool readsData = false;
};

inline constexpr ServerStage kServerStages[] = {
    {"$collStats", listCollectionStatistics, true, true},
    {"$currentOp", listCurrentOperations},
    {"$indexStats", listIndexStatistics, false, true},
    {"$listCatalog", listCatalog, false, true},
    {"$listClusterCatalog", listClusterCatalog},
    {"$listLocalSessions", listLocalSessions},
    {"$listSessions", listSessions},
};

// Null if there is none.
inline const ServerStage* findServerStage(std::string_view name) {
  for (const ServerStage& stage : kServerStages) {
    if (stage.name == name) return &stage;
  }
  return nullptr;
}

}  // namespace mayfly
