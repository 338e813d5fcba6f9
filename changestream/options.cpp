#include "changestream/options.hpp"

#include "core/arguments.hpp"

namespace mayfly {
namespace {

ImageMode parseImageMode(std::string_view option, std::string_view given, std::string_view off) {
  if (given == off) return ImageMode::Off;
  if (given == "whenAvailable") return ImageMode::WhenAvailable;
  if (given == "required") return ImageMode::Required;
  if (given == "updateLookup" && option == "fullDocument") return ImageMode::Lookup;
  failUnknownChoice({"$changeStream", option}, given);
}

void checkScope(const Namespace& ns, bool wholeDeployment) {
  if (wholeDeployment) {
    if (ns.database() == "admin" && ns.collection().empty()) return;
    fail(ErrorCode::InvalidOptions,
         "A $changeStream with 'allChangesForCluster:true' may only be opened on the 'admin' database, and with no "
         "collection name");
  }
  if (ns.isInInternalDatabase())
    fail(ErrorCode::InvalidNamespace, "$changeStream may not be opened on the internal {} database", ns.database());
  if (ns.isSystem())
    fail(ErrorCode::InvalidNamespace, "$changeStream may not be opened on the internal {} collection", ns.text());
}

}  // namespace

StreamOptions::StreamOptions(Value stage, const Namespace& ns) {
  if (!stage.isObject())
    fail(ErrorCode{6188500}, "$changeStream must take a nested object but found {}", typeName(stage.type()));
  std::string_view full = "default";
  std::string_view before = "off";
  std::optional<DocView> resumeAfter;
  std::optional<DocView> startAfter;
  bool wholeDeployment = false;
  readArguments("$changeStream", stage.asDocument(),
                {{"fullDocument", full},
                 {"fullDocumentBeforeChange", before},
                 {"resumeAfter", resumeAfter},
                 {"startAfter", startAfter},
                 {"startAtOperationTime", startAt},
                 Argument("allChangesForCluster", wholeDeployment).notNull(),
                 Argument("showExpandedEvents", expandedEvents).notNull(),
                 Argument("showSystemEvents", systemEvents).notNull(),
                 Argument("showRawUpdateDescription", rawUpdates).notNull(),
                 // Without sharding there are no migrations to show.
                 Argument::ignored<bool>("showMigrationEvents").notNull()});
  fullDocument = parseImageMode("fullDocument", full, "default");
  beforeChange = parseImageMode("fullDocumentBeforeChange", before, "off");
  if (resumeAfter) after = ResumeToken::parse(*resumeAfter);
  if (after && after->isInvalidate)
    fail(ErrorCode::InvalidResumeToken,
         "Attempting to resume a change stream using 'resumeAfter' is not allowed from an invalidate notification.");
  if (startAfter) after = ResumeToken::parse(*startAfter);
  if (resumeAfter && startAfter)
    fail(ErrorCode{50865}, "Do not specify both 'resumeAfter' and 'startAfter' in a $changeStream stage");
  if (after && startAt) fail(ErrorCode{40674}, "Only one type of resume option is allowed, but multiple were found.");
  checkScope(ns, wholeDeployment);
  if (!wholeDeployment) scope = ns;
}

bool StreamOptions::covers(const Namespace& ns) const {
  if (watchesCollection()) return ns == scope;
  return coversDatabaseOf(ns) && (!ns.isSystem() || (systemEvents && ns.collection() == "system.js"));
}

bool StreamOptions::coversDatabaseOf(const Namespace& ns) const {
  if (watchesCollection()) return false;
  return scope.text().empty() ? !ns.isInInternalDatabase() : ns.database() == scope.database();
}

}  // namespace mayfly
