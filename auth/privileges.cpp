#include "auth/privileges.hpp"

#include <algorithm>

#include "core/arguments.hpp"
#include "core/error.hpp"
#include "core/field_path.hpp"
#include "core/text.hpp"

namespace mayfly {
namespace {

using Kind = Resource::Kind;

Resource parseResource(DocView fields) {
  std::optional<bool> cluster;
  std::optional<bool> anything;
  std::optional<std::string_view> database;
  std::optional<std::string_view> collection;
  std::optional<std::string_view> buckets;
  readArguments("resource", fields,
                {{"cluster", cluster},
                 {"anyResource", anything},
                 {"db", database},
                 {"collection", collection},
                 {"system_buckets", buckets}});
  if (cluster || anything) {
    if (cluster == false || anything == false || fields.count() > 1)
      fail(ErrorCode::BadValue, "'cluster' and 'anyResource' must be true, and stand alone in a resource");
    return {cluster ? Kind::Cluster : Kind::Anything};
  }
  if (collection.has_value() == buckets.has_value() || (collection && !database))
    fail(ErrorCode::BadValue, "a resource must contain 'db' and 'collection', or else 'system_buckets'");
  return {buckets ? Kind::Buckets : Kind::Named, std::string(database.value_or("")),
          std::string(buckets ? *buckets : *collection)};
}

Actions parseActions(ArrayView names) {
  if (names.empty()) fail(ErrorCode::BadValue, "'actions' field of privilege resource must not be empty");
  Actions actions;
  for (const Value name : names) {
    if (!name.isString()) failWrongType({"privileges", "actions"}, name, "string");
    const auto action = Actions::named(name.asString());
    if (!action) fail(ErrorCode::BadValue, "Unknown action type in privilege set: {}", describe(name));
    actions = actions | *action;
  }
  return actions;
}

void addResource(Builder& out, const Resource& resource) {
  const auto& [kind, database, collection] = resource;
  switch (kind) {
    case Kind::Named: return out.addObject("resource", {{"db", database}, {"collection", collection}});
    case Kind::Cluster: return out.addObject("resource", {{"cluster", true}});
    case Kind::Anything: return out.addObject("resource", {{"anyResource", true}});
    case Kind::Buckets:
      return out.addObject("resource",
                           {{"db", database.empty() ? Value() : Value(database)}, {"system_buckets", collection}});
  }
}

bool isOrdinaryCollection(const Target& target) {
  return !target.collection.starts_with("system.") &&
         !(target.database == "local" && target.collection.starts_with("replset."));
}

bool isOrdinaryDatabase(std::string_view database) { return database != "local" && database != "config"; }

}  // namespace

Target Target::named(std::string_view dotted) {
  const PathStep step(dotted);
  return {step.name, step.rest.value_or("")};
}

Privileges::Privileges(ArrayView documents) {
  for (const Value document : documents) {
    DocView fields;
    DocView resource;
    ArrayView actions;
    readArgument({"", "privileges"}, document, fields);
    readArguments("privileges", fields, {required("resource", resource), required("actions", actions)});
    const Resource parsed = parseResource(resource);
    add(parsed, parseActions(actions));
  }
}

void Privileges::add(const Resource& resource, Actions actions) {
  const auto [place, isNew] = places_.emplace(Key(resource.kind, resource.database, resource.collection), list_.size());
  if (isNew) list_.push_back({resource});
  list_[place->second].actions = list_[place->second].actions | actions;
}

void Privileges::add(const Privileges& others) {
  for (const auto& [resource, actions] : others.list_) add(resource, actions);
}

void Privileges::remove(const Privileges& others) {
  Privileges left;
  for (const auto& [resource, actions] : list_) {
    const Actions kept = actions.without(others.on(resource.kind, resource.database, resource.collection));
    if (!kept.empty()) left.add(resource, kept);
  }
  *this = std::move(left);
}

Actions Privileges::on(Kind kind, std::string_view database, std::string_view collection) const {
  const auto place = places_.find(std::tuple(kind, database, collection));
  return place != places_.end() ? list_[place->second].actions : Actions();
}

// The likeliest resources come first, since this is on the path of every command.
Actions Privileges::stillMissing(const Target& target, Actions wanted) const {
  const auto take = [&](Kind kind, std::string_view database = {}, std::string_view collection = {}) {
    if (!wanted.empty()) wanted = wanted.without(on(kind, database, collection));
  };
  if (target.isCluster) {
    take(Kind::Cluster);
  } else if (isOrdinaryCollection(target)) {
    take(Kind::Named, target.database);
    if (isOrdinaryDatabase(target.database)) take(Kind::Named);
  }
  if (!target.collection.empty()) {
    take(Kind::Named, target.database, target.collection);
    take(Kind::Named, {}, target.collection);
  }
  take(Kind::Anything);
  return wanted;
}

bool Privileges::allows(const Target& target, Actions actions) const { return stillMissing(target, actions).empty(); }

bool Privileges::touches(const Target& target) const {
  constexpr Actions kAll = "anyAction";
  if (!stillMissing(target, kAll).includes(kAll)) return true;
  return target.collection.empty() && std::ranges::any_of(list_, [&](const Privilege& each) {
           const auto& [kind, database, collection] = each.resource;
           return kind == Kind::Named && (database == target.database || (database.empty() && !collection.empty()));
         });
}

void Privileges::addTo(Builder& out, std::string_view name) const {
  out.addArray(name, [&] {
    for (const Privilege& privilege : list_) {
      out.pushObject([&] {
        addResource(out, privilege.resource);
        out.addArrayOf("actions", privilege.actions.names());
      });
    }
  });
}

}  // namespace mayfly
