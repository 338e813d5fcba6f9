// SetConfig: a replica set's configuration, checked as mongod checks it. Immutable, and usable on any thread.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/document.hpp"

namespace mayfly {

inline constexpr int64_t kMostMembers = 50;

struct MemberConfig {
  int64_t id = 0;
  // In lower case, with its port.
  std::string host;
  bool hidden = false;
  double priority = 1;
  bool votes = true;
  Document tags;
};

struct SetConfig {
  // Throws InvalidReplicaSetConfig. One that replaces another inherits its `settings.replicaSetId`, and as in mongod
  // throws NewReplicaSetConfigurationIncompatible if its members are each valid but do not make a set.
  explicit SetConfig(DocView given, const SetConfig* replaced = nullptr);
  // `priorities` is empty, or has one for each host.
  static SetConfig ofHosts(std::string_view name, std::span<const std::string> hosts,
                           std::span<const double> priorities = {});

  // As `replSetGetConfig` shows it, apart from the term.
  Document document() const;
  // Null if there is none.
  const MemberConfig* find(std::string_view host) const;
  std::vector<std::string> hosts() const;
  size_t voters() const;
  // What a custom write concern asks for, as tag names with counts. Missing if there is no such mode.
  Value mode(std::string_view modeName) const { return settings["getLastErrorModes"].asDocument()[modeName]; }
  ObjectId setId() const;

  std::string name;
  int64_t version = 1;
  std::vector<MemberConfig> members;
  bool journalsMajority = true;
  int64_t heartbeatMillis = 50;
  int64_t electionTimeoutMillis = 500;
  Document settings;

 private:
  void read(DocView given, const ObjectId& setId);
  void readSettings(DocView given, const ObjectId& setId);
  void checkMembers() const;
};

using SetConfigRef = std::shared_ptr<const SetConfig>;

}  // namespace mayfly
