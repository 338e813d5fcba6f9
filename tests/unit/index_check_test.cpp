#include "storage/index_check.hpp"

#include "core/text.hpp"
#include "core/thread_runner.hpp"
#include "query/catalog/index_spec.hpp"
#include "tests/unit/support.hpp"

namespace mayfly {

TEST_CASE("checking an index finds each way in which it differs from the records") {
  ThreadRunner runner;
  Operation operation(runner);
  const Document spec = parseExtendedJson(R"({"key": {"a": 1}, "name": "a", "unique": true})");
  const auto definition = parseIndexSpec(spec.view(), nullptr, operation);
  Records records;
  Index index;
  const auto store = [&](RecordId record, std::string_view stored, std::string_view indexed) {
    records.put(record, parseExtendedJson(stored));
    index.addKeys(KeyChanges(*definition, {}, parseExtendedJson(indexed)), record);
  };
  const auto faults = [&] {
    const IndexFaults found = checkIndex(*definition, index, records, operation);
    return std::vector{found.missing, found.extra, found.unnotedArrays, found.duplicated};
  };

  store(1, R"({"a": 1})", R"({"a": 1})");
  CHECK(faults() == std::vector<size_t>{0, 0, 0, 0});
  store(2, R"({"a": [2, 3]})", R"({"a": 2})");
  CHECK(faults() == std::vector<size_t>{1, 0, 1, 0});
  store(3, R"({"a": 4})", R"({"a": 1})");
  CHECK(faults() == std::vector<size_t>{2, 1, 1, 1});
}

}  // namespace mayfly
