#include "server/commands/concerns.hpp"

#include <algorithm>
#include <limits>

#include "core/builder.hpp"
#include "core/clock.hpp"
#include "core/text.hpp"
#include "replication/acknowledgements.hpp"

namespace mayfly {
namespace {

void checkProvenance(std::optional<std::string_view> given) {
  if (given)
    readChoice({"", "provenance"}, *given,
               {"clientSupplied", "implicitDefault", "customDefault", "getLastErrorDefaults", "internalWriteDefault"});
}

void checkW(Value w) {
  if (w.isNumber()) {
    int64_t members = 0;
    readArgument({"", "w"}, w, members);
    if (w.isNan() || members < 0 || members > kMostMembers) {
      fail(ErrorCode::FailedToParse, "w has to be a non-negative number and not greater than {}; found: {}",
           kMostMembers, describe(w));
    }
  } else if (w.isObject()) {
    if (w.asDocument().empty()) fail(ErrorCode::FailedToParse, "tagged write concern requires tags");
    for (const Field& tag : w.asDocument()) {
      if (!tag.value.isNumber())
        fail(ErrorCode::FailedToParse, "tags must be a single level document with only number values; found: {}",
             describe(w));
    }
  } else if (!w.isString() && !w.isNullish()) {
    fail(ErrorCode::FailedToParse, "w has to be a number, string, or object; found: {}", typeName(w.type()));
  }
}

}  // namespace

ReadConcern::ReadConcern(DocView spec) {
  std::optional<std::string_view> name;
  std::optional<std::string_view> provenance;
  readArguments("readConcern", spec,
                {{"level", name},
                 Argument("afterClusterTime", afterClusterTime).notNull(),
                 Argument("atClusterTime", atClusterTime).notNull(),
                 {"provenance", provenance},
                 Argument::unsupported("afterOpTime")});
  checkProvenance(provenance);
  if (name)
    level = static_cast<Level>(
        readChoice({"readConcern", "level"}, *name, {"local", "available", "majority", "linearizable", "snapshot"}));
  if (afterClusterTime && atClusterTime)
    fail(ErrorCode::InvalidOptions, "Specifying both afterClusterTime and atClusterTime is not allowed");
  if (afterClusterTime && (level == Level::Available || level == Level::Linearizable)) {
    fail(ErrorCode::InvalidOptions,
         "afterClusterTime field can be set only if level is equal to majority, local, or snapshot");
  }
  if (atClusterTime && level != Level::Snapshot)
    fail(ErrorCode::InvalidOptions, "atClusterTime field can be set only if level is equal to snapshot");
  if ((afterClusterTime && afterClusterTime->seconds == 0) || (atClusterTime && atClusterTime->seconds == 0))
    fail(ErrorCode::InvalidOptions, "a read concern's cluster time cannot be a null timestamp");
}

WriteConcern::WriteConcern(DocView spec) {
  Value timeout;
  Flag fsync;
  std::optional<std::string_view> provenance;
  readArguments("WriteConcernOptions", spec,
                {{"w", w},
                 {"j", journal},
                 {"wtimeout", timeout},
                 {"fsync", fsync},
                 {"provenance", provenance},
                 Argument::ignored("getLastError"),
                 Argument::ignored("wElectionId"),
                 Argument::ignored("wOpTime")});
  checkProvenance(provenance);
  checkW(w);
  // mongod takes it for the name of a mode.
  if (w.isNullish() && !w.isMissing()) w = "";
  if (timeout.isNumber()) timeoutMillis = timeout.toInt64();
  if (timeoutMillis > std::numeric_limits<int32_t>::max())
    fail(ErrorCode::FailedToParse, "wtimeout must be a 32-bit integer");
  if (fsync && journal.value_or(Flag{})) fail(ErrorCode::FailedToParse, "fsync and j options cannot be used together");
}

Quorum WriteConcern::quorum(const SetConfig& config) const {
  if (isMajority()) return {};
  if (w.isNumber()) {
    if (w.toInt64() > std::ssize(config.members))
      fail(ErrorCode::UnsatisfiableWriteConcern, "Not enough data-bearing nodes");
    return {std::max<int64_t>(w.toInt64(), 1)};
  }
  const std::string name = w.isString() ? std::string(w.asString()) : describe(w);
  const Value tags = w.isString() ? config.mode(name) : w;
  const auto isKnown = [&](const Field& tag) {
    return std::ranges::any_of(config.members, [&](const auto& member) { return member.tags.view().has(tag.name); });
  };
  bool isDefined = tags.isObject();
  for (const Field& tag : isDefined ? tags.asDocument() : DocView()) isDefined = isDefined && isKnown(tag);
  if (!isDefined) {
    fail(w.isObject() ? ErrorCode::NoSuchKey : ErrorCode::UnknownReplWriteConcern,
         "No write concern mode named '{}' found in replica set configuration", name);
  }
  const Quorum tagged{1, tags.asDocument()};
  if (!tagged.isMetAt(0, config, std::vector<LogIndex>(config.members.size())))
    fail(ErrorCode::UnsatisfiableWriteConcern, R"(Not enough nodes match write concern mode "{}")", name);
  return tagged;
}

void WriteConcern::describeTo(Builder& out, std::string_view provenance) const {
  if (w.isObject()) {
    out.addObject("w", [&] {
      for (const Field& tag : w.asDocument()) out.add(tag.name, tag.value.toInt64());
    });
  } else {
    out.add("w", w.isNumber() ? Value::narrowest(w.toInt64()) : w.isMissing() ? Value("majority") : w);
  }
  out.add({{"j", journal ? Value(journal->on) : Value()},
           {"wtimeout", static_cast<int32_t>(timeoutMillis)},
           {"provenance", provenance}});
}

}  // namespace mayfly
