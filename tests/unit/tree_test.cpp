// The copy-on-write tree against std::map, old versions included.
#include "storage/tree.hpp"

#include <map>

#include "tests/unit/random.hpp"
#include "tests/unit/support.hpp"

namespace mayfly {
namespace {

using Model = std::map<int64_t, std::string>;
constexpr int64_t kHighestKey = 400;

template <typename TreeType>
struct Version {
  TreeType tree;
  Model model;

  void put(int64_t key, const std::string& value) {
    RC_ASSERT(tree.put(key, value) == model.insert_or_assign(key, value).second);
  }
  void erase(int64_t key) { RC_ASSERT(tree.erase(key) == (model.erase(key) == 1)); }
  void edit(int64_t key) {
    if (!model.contains(key)) return;
    tree.edit(key) += '+';
    model[key] += '+';
  }

  // A run of keys, for only runs fill and drain whole nodes.
  void changeAtRandom(const std::string& value) {
    const int64_t kind = between(0, 2);
    const int64_t stride = between(-3, 3);
    int64_t key = between(0, kHighestKey);
    for (int64_t left = between(1, 150); left > 0 && key >= 0 && key <= kHighestKey; --left, key += stride) {
      kind == 0 ? put(key, value) : kind == 1 ? erase(key) : edit(key);
    }
  }

  // Past the end is model.end(), in both directions.
  bool agrees(const typename TreeType::Cursor& cursor, Model::const_iterator entry) const {
    return entry == model.end() ? !cursor.valid()
                                : cursor.valid() && cursor.key() == entry->first && cursor.value() == entry->second;
  }
  Model::const_iterator before(Model::const_iterator entry) const {
    return entry == model.begin() ? model.end() : std::prev(entry);
  }

  void checkWalks() const {
    RC_ASSERT(tree.size() == model.size());
    auto forward = tree.first();
    for (auto entry = model.begin(); entry != model.end(); ++entry, forward.next()) RC_ASSERT(agrees(forward, entry));
    auto backward = tree.last();
    for (auto entry = before(model.end()); entry != model.end(); entry = before(entry), backward.previous()) {
      RC_ASSERT(agrees(backward, entry));
    }
    RC_ASSERT(!forward.valid() && !backward.valid());
  }

  void checkLookups() const {
    size_t below = 0;
    for (int64_t key = -1; key <= kHighestKey + 1; below += model.count(key++)) {
      const std::string* found = tree.find(key);
      RC_ASSERT((found != nullptr) == model.contains(key));
      if (found != nullptr) RC_ASSERT(*found == model.at(key));
      RC_ASSERT(agrees(tree.lowerBound(key), model.lower_bound(key)));
      RC_ASSERT(agrees(tree.before(key), before(model.lower_bound(key))));
      RC_ASSERT(tree.rank(key) == below);
    }
  }

  void checkDifferencesLeadTo(const Version& other) const {
    Model patched = model;
    TreeType::compareVersions(tree, other.tree, [&](int64_t key, const std::string* from, const std::string* to) {
      RC_ASSERT((from != nullptr) == model.contains(key));
      patched.erase(key);
      if (to != nullptr) patched[key] = *to;
    });
    RC_ASSERT(patched == other.model);
  }
};

template <typename TreeType>
void checkRandomHistory() {
  std::vector<Version<TreeType>> versions(1);
  for (int64_t step = between(1, 60); step > 0; --step) {
    // Mostly the newest changes, but a transaction branches from an old one.
    const int64_t newest = std::ssize(versions) - 1;
    const int64_t chosen = between(0, 4) == 0 ? between(0, newest) : newest;
    if (between(0, 9) == 0) versions.push_back(versions[chosen]);
    versions[chosen].changeAtRandom(std::to_string(step));
  }
  for (const Version<TreeType>& version : versions) {
    version.checkWalks();
    version.checkLookups();
    version.checkDifferencesLeadTo(versions.back());
  }
}

TEST_CASE("every version of a tree agrees with std::map") {
  SECTION("with small nodes, which make it deep") {
    CHECK(rc::check(&checkRandomHistory<Tree<int64_t, std::string, 4, 4>>));
  }
  SECTION("with the nodes that storage uses") { CHECK(rc::check(&checkRandomHistory<Tree<int64_t, std::string>>)); }
}

}  // namespace
}  // namespace mayfly
