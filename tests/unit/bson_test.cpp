// Building, validating and reading BSON.
#include <vector>

#include "core/arguments.hpp"
#include "core/builder.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"
#include "core/validate.hpp"
#include "tests/unit/support.hpp"

namespace mayfly {
namespace {

using namespace std::string_view_literals;

// Encoded by libbson, so it is an independent witness.
Document everyType() {
  return parseExtendedJson(R"({
    "double": 1.5, "string": "a\u0000b", "object": {"a": {}}, "array": [1, [2]],
    "binData": {"$binary": {"base64": "AAE=", "subType": "80"}}, "undefined": {"$undefined": true},
    "objectId": {"$oid": "0123456789abcdef01234567"}, "bool": true, "date": {"$date": {"$numberLong": "-1"}},
    "null": null, "regex": {"$regularExpression": {"pattern": "a", "options": "i"}},
    "dbPointer": {"$dbPointer": {"$ref": "c", "$id": {"$oid": "0123456789abcdef01234567"}}},
    "javascript": {"$code": "f"}, "symbol": {"$symbol": "s"}, "javascriptWithScope": {"$code": "x", "$scope": {"x": 1}},
    "int": 1, "timestamp": {"$timestamp": {"t": 1, "i": 2}}, "long": {"$numberLong": "1"},
    "decimal": {"$numberDecimal": "1.0"}, "minKey": {"$minKey": 1}, "maxKey": {"$maxKey": 1}})");
}

Document nested(int levels) {
  Document document = Document::of({});
  for (int level = 1; level < levels; ++level) document = Document::of({{"a", document.view()}});
  return document;
}

// Validates a copy of exactly that size, so that a sanitizer sees any read past the end.
ErrorCode validationOf(std::string_view bytes) {
  const std::vector<char> copy(bytes.begin(), bytes.end());
  return errorOf([&] { validateDocument({copy.data(), copy.size()}); });
}

size_t sizeByWalking(DocView document) {
  size_t size = 5;
  for (const Field& field : document) {
    size += 2 + field.name.size() +
            (field.value.isContainer() ? sizeByWalking(field.value.asDocument()) : field.value.encodedSize());
  }
  return size;
}

TEST_CASE("every type is read and written back byte for byte") {
  const Document original = everyType();
  Builder copy;
  for (const Field& field : original.view()) {
    CHECK(typeName(field.value.type()) == field.name);
    copy.add(field.name, field.value);
  }
  CHECK(copy.finish().bytes() == original.view().bytes());
  CHECK(validationOf(original.view().bytes()) == ErrorCode::Ok);
}

TEST_CASE("the builder numbers array elements at each level, and treats missing values as documented") {
  Builder builder;
  builder.add("absent", Value());
  builder.addArray("a", [&] {
    builder.push(1);
    builder.pushArray([&] { builder.push(Value()); });
    builder.pushObject({{"b", "x"}});
  });
  CHECK(builder.finish().bytes() == parseExtendedJson(R"({"a": [1, [null], {"b": "x"}]})").view().bytes());
}

TEST_CASE("the builder rewinds to a mark, also after it has outgrown its own storage") {
  Builder builder;
  builder.push(1);
  const Builder::Mark mark = builder.mark();
  for (int32_t i = 0; i < 1000; ++i) builder.push(i);
  CHECK(builder.finish()["1000"].asInt32() == 999);
  builder.rewind(mark);
  builder.push(2);
  CHECK(builder.finish().bytes() == parseExtendedJson(R"({"0": 1, "1": 2})").view().bytes());
}

TEST_CASE("the builder refuses to grow past its limit") {
  const std::string text(kMaxIntermediateBytes / 2, 'x');
  Builder builder;
  builder.push(text);
  CHECK(errorOf([&] { builder.push(text); }) != ErrorCode::Ok);
}

TEST_CASE("validation refuses every truncation") {
  const Document document = everyType();
  for (size_t size = 0; size < document.size(); ++size) {
    CAPTURE(size);
    CHECK(validationOf(document.view().bytes().substr(0, size)) == ErrorCode::InvalidBSON);
  }
}

TEST_CASE("validation refuses broken structure") {
  const std::pair<const char*, std::string_view> faults[] = {
      {"a length below the least", "\4\0\0\0\0"sv},
      {"a negative length", "\xff\xff\xff\xff\0"sv},
      {"no terminator", "\5\0\0\0\1"sv},
      {"an early terminator", "\7\0\0\0\0\0\0"sv},
      {"an unknown type", "\x08\0\0\0\x42k\0\0"sv},
      {"a boolean of 2", "\x09\0\0\0\x08k\0\2\0"sv},
      {"a string of length 0", "\x0c\0\0\0\2k\0\0\0\0\0\0"sv},
      {"an unterminated string", "\x0d\0\0\0\2k\0\1\0\0\0x\0"sv},
      {"an object longer than its parent", "\x0d\0\0\0\3k\0\6\0\0\0\0\0"sv},
  };
  for (const auto& [fault, bytes] : faults) {
    INFO(fault);
    CHECK(validationOf(bytes) == ErrorCode::InvalidBSON);
  }
}

TEST_CASE("whatever validation accepts after one byte has changed can be walked to its exact end") {
  const Document original = everyType();
  for (size_t at = 0; at < original.size(); ++at) {
    for (const char byte : "\0\1\2\3\5\x0b\x0f\x7f\xff"sv) {
      std::string bytes(original.view().bytes());
      bytes[at] = byte;
      if (validationOf(bytes) != ErrorCode::Ok) continue;
      CAPTURE(at, byte);
      CHECK(sizeByWalking(DocView(bytes.data())) == DocView(bytes.data()).size());
    }
  }
}

TEST_CASE("nesting is bounded") {
  // As on mongod, the levels are counted below the outermost document.
  CHECK(validationOf(nested(1 + kMaxNesting).view().bytes()) == ErrorCode::Ok);
  CHECK(validationOf(nested(1 + kMaxNesting + 1).view().bytes()) == ErrorCode::Overflow);
  CHECK_FALSE(nestsDeeperThan(nested(5).view(), 5));
  CHECK(nestsDeeperThan(nested(6).view(), 5));
}

TEST_CASE("arguments are read by the type of their target") {
  std::string_view name;
  int64_t limit = 0;
  ExactInteger exact;
  Flag flag;
  std::optional<DocView> filter;
  const auto read = [&](std::string_view json) {
    const Document fields = parseExtendedJson(json);
    return errorOf([&] {
      readArguments("test", fields.view(),
                    {required("name", name),
                     Argument("limit", limit).atLeast(0),
                     {"exact", exact},
                     {"flag", flag},
                     {"filter", filter},
                     Argument::ignored<bool>("j"),
                     Argument::unsupported("later")},
                    [](std::string_view field) { return field == "comment"; });
    });
  };

  CHECK(read(R"({"name": "a", "limit": 2.9, "exact": 3.0, "flag": 1, "filter": null, "j": true, "comment": 1})") ==
        ErrorCode::Ok);
  CHECK(limit == 2);
  CHECK(exact.value == 3);
  CHECK(flag.on);
  CHECK_FALSE(filter.has_value());

  CHECK(read(R"({"name": 1})") == ErrorCode::TypeMismatch);
  CHECK(read(R"({"name": "a", "j": "yes"})") == ErrorCode::TypeMismatch);
  CHECK(read(R"({"name": "a", "limit": -1})") == ErrorCode::BadValue);
  CHECK(read(R"({"name": "a", "exact": 1.5})") == ErrorCode::FailedToParse);
  CHECK(read(R"({"name": "a", "name": "b"})") == ErrorCode::IDLDuplicateField);
  CHECK(read(R"({"name": null})") == ErrorCode::IDLFailedToParse);
  CHECK(read(R"({"name": "a", "other": 1})") == ErrorCode::IDLUnknownField);
  CHECK(read(R"({"name": "a", "later": 1})") == errorOf([] { failUnsupported("anything"); }));
}

}  // namespace
}  // namespace mayfly
