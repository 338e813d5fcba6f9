// Privileges: which actions are allowed on which resources. A plain value; a constant one is usable on any thread.
#pragma once

#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "auth/actions.hpp"
#include "core/builder.hpp"

namespace mayfly {

// What a request wants to act on. Without a collection it is a database, and without that too, every database.
struct Target {
  std::string_view database;
  std::string_view collection;
  bool isCluster = false;

  // From "db.collection" or "db".
  static Target named(std::string_view dotted);
};
inline constexpr Target kCluster{.isCluster = true};
inline constexpr Target kEveryDatabase{};

// What a privilege is about.
struct Resource {
  // Buckets belong to time series, and so match nothing.
  enum class Kind : uint8_t { Named, Cluster, Anything, Buckets };

  Kind kind = Kind::Named;
  // Empty for any database, though without a collection's name that leaves out `local` and `config`.
  std::string database;
  // Empty for any but the system's.
  std::string collection;
};

struct Privilege {
  Resource resource;
  Actions actions;
};

class Privileges {
 public:
  Privileges() = default;
  // From [{resource, actions}]. Throws mongod's error.
  explicit Privileges(ArrayView documents);

  void add(const Resource& resource, Actions actions);
  void add(const Privileges& others);
  void remove(const Privileges& others);

  // Several privileges may each allow a part.
  bool allows(const Target& target, Actions actions) const;
  // Whether anything at all is allowed on it, or for a database, on something in it.
  bool touches(const Target& target) const;

  // In the order of their first mention, one for each resource.
  const std::vector<Privilege>& list() const { return list_; }
  void addTo(Builder& out, std::string_view name) const;

 private:
  using Key = std::tuple<Resource::Kind, std::string, std::string>;

  Actions on(Resource::Kind kind, std::string_view database = {}, std::string_view collection = {}) const;
  Actions stillMissing(const Target& target, Actions wanted) const;

  std::vector<Privilege> list_;
  std::map<Key, size_t, std::less<>> places_;
};

}  // namespace mayfly
