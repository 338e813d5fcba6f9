// The diffs that updates log and the change events made from them. The expected values are mongod 8.0's.
#include "core/text.hpp"
#include "core/thread_runner.hpp"
#include "query/update/description.hpp"
#include "query/update/update.hpp"
#include "tests/unit/support.hpp"

namespace mayfly {
namespace {

struct DiffCase {
  const char* before;
  const char* statement;
  const char* diff;
  const char* description;
};

constexpr DiffCase kCases[] = {
    {R"({"_id": 1, "z": 1, "a": 1, "o": {"x": 1, "y": 1}})",
     R"({"u": {"$set": {"z": 2, "n.b": 1, "o.x": 2}, "$inc": {"a": 1}, "$unset": {"o.y": 1}}})",
     R"({"u": {"a": 2, "z": 2}, "i": {"n": {"b": 1}}, "so": {"d": {"y": false}, "u": {"x": 2}}})",
     R"({"updatedFields": {"a": 2, "z": 2, "n": {"b": 1}, "o.x": 2}, "removedFields": ["o.y"],
         "truncatedArrays": [], "disambiguatedPaths": {}})"},
    {R"({"_id": 1, "a": [1, 2], "b": [], "c": [1, 2]})", R"({"u": {"$push": {"a": 3, "b": 1}, "$pop": {"c": 1}}})",
     R"({"u": {"b": [1], "c": [1]}, "sa": {"a": true, "u2": 3}})",
     R"({"updatedFields": {"b": [1], "c": [1], "a.2": 3}, "removedFields": [], "truncatedArrays": [],
         "disambiguatedPaths": {}})"},
    {R"({"_id": 1, "a": [1, {"x": 1}]})", R"({"u": {"$unset": {"a.0": 1}, "$set": {"a.1.x": 2, "a.4": 5}}})",
     R"({"sa": {"a": true, "u0": null, "s1": {"u": {"x": 2}}, "u4": 5}})",
     R"({"updatedFields": {"a.0": null, "a.1.x": 2, "a.4": 5}, "removedFields": [], "truncatedArrays": [],
         "disambiguatedPaths": {}})"},
    {R"({"_id": 1, "a": [1, 2], "b": [{"x": 1}, {"x": 2}], "c": [{"x": 1}]})",
     R"({"u": {"$set": {"a.$[]": 9, "b.$[].x": 2, "c.$[].x": 2}}})",
     R"({"u": {"a": [9, 9]}, "sb": {"a": true, "u0": {"x": 2}}, "sc": {"a": true, "s0": {"u": {"x": 2}}}})",
     R"({"updatedFields": {"a": [9, 9], "b.0": {"x": 2}, "c.0.x": 2}, "removedFields": [],
         "truncatedArrays": [], "disambiguatedPaths": {}})"},
    {R"({"_id": 1, "o": {"1": 1}, "a": [{"0": 1}]})", R"({"u": {"$set": {"o.1": 2, "a.0.0": 2}}})",
     R"({"sa": {"a": true, "s0": {"u": {"0": 2}}}, "so": {"u": {"1": 2}}})",
     R"({"updatedFields": {"a.0.0": 2, "o.1": 2}, "removedFields": [], "truncatedArrays": [],
         "disambiguatedPaths": {"a.0.0": ["a", 0, "0"], "o.1": ["o", "1"]}})"},
    {R"({"_id": 1, "note": "a text long enough to make a diff worth logging", "a": [1, 2, 3], "b": 1,
         "o": {"x": 1}})",
     R"({"u": [{"$set": {"a": [1, 2], "o.x": 2, "n": 1}}, {"$unset": "b"}]})",
     R"({"d": {"b": false}, "u": {"o": {"x": 2}}, "i": {"n": 1}, "sa": {"a": true, "l": 2}})",
     R"({"updatedFields": {"o": {"x": 2}, "n": 1}, "removedFields": ["b"], "truncatedArrays": [{"field": "a",
         "newSize": 2}], "disambiguatedPaths": {}})"},
};

TEST_CASE("an update logs mongod's diff, which gives mongod's change event") {
  for (const DiffCase& given : kCases) {
    INFO(given.statement);
    ThreadRunner thread;
    Operation operation(thread);
    QueryContext context(operation);
    const Document statement = parseExtendedJson(given.statement);
    const Document before = parseExtendedJson(given.before);
    const Document diff = Update::parse({statement["u"]}, context)->apply(before.view(), std::nullopt).diff;
    CHECK(describe(diff.value()) == describe(parseExtendedJson(given.diff).value()));

    Builder description;
    describeUpdate(diff.view(), true, description);
    CHECK(describe(description.finish()) == describe(parseExtendedJson(given.description).value()));
  }
}

}  // namespace
}  // namespace mayfly
