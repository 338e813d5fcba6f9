// The order of values, and the index keys that must agree with it.
#include <cmath>

#include "core/arena.hpp"
#include "core/builder.hpp"
#include "core/collator.hpp"
#include "core/compare.hpp"
#include "core/key_encoding.hpp"
#include "core/text.hpp"
#include "tests/unit/random.hpp"
#include "tests/unit/support.hpp"

namespace mayfly {
namespace {

// Groups of equal values, lowest first, as mongod sorts them.
constexpr std::string_view kLadder = R"({"groups": [
  [{"$minKey": 1}], [{"$undefined": true}], [null],
  [{"$numberDouble": "NaN"}, {"$numberDecimal": "NaN"}],
  [{"$numberDouble": "-Infinity"}, {"$numberDecimal": "-Infinity"}],
  [{"$numberDecimal": "-1E+400"}],
  [{"$numberLong": "-9223372036854775808"}, -9223372036854775808.0],
  [-1, -1.0, {"$numberDecimal": "-1.00"}],
  [0, -0.0, {"$numberLong": "0"}, {"$numberDecimal": "-0E+10"}],
  [{"$numberDecimal": "1E-400"}], [1e-300], [{"$numberDecimal": "0.1"}], [0.1],
  [1, 1.0, {"$numberLong": "1"}, {"$numberDecimal": "1.0"}],
  [9007199254740992.0, {"$numberLong": "9007199254740992"}], [{"$numberLong": "9007199254740993"}],
  [{"$numberLong": "9223372036854775807"}], [9223372036854775808.0], [{"$numberDecimal": "1E+400"}],
  [{"$numberDouble": "Infinity"}, {"$numberDecimal": "Infinity"}],
  [""], ["B"], ["a", {"$symbol": "a"}], ["a\u0000"], ["ab"], ["é"],
  [{}], [{"a": 1}, {"a": 1.0}], [{"a": 1, "b": 1}], [{"b": 0}], [{"a": ""}],
  [[]], [[1]], [[1, 2]], [[2]], [[[]]],
  [{"$binary": {"base64": "/w==", "subType": "00"}}], [{"$binary": {"base64": "AA==", "subType": "80"}}],
  [{"$binary": {"base64": "AAA=", "subType": "00"}}],
  [{"$oid": "000000000000000000000001"}], [{"$oid": "ff0000000000000000000000"}], [false], [true],
  [{"$date": {"$numberLong": "-1"}}], [{"$date": {"$numberLong": "1"}}],
  [{"$timestamp": {"t": 1, "i": 9}}], [{"$timestamp": {"t": 4294967295, "i": 0}}],
  [{"$regularExpression": {"pattern": "a", "options": ""}}], [{"$regularExpression": {"pattern": "a", "options": "i"}}],
  [{"$dbPointer": {"$ref": "c", "$id": {"$oid": "000000000000000000000001"}}}],
  [{"$code": "f"}], [{"$code": "a", "$scope": {"x": 1}}], [{"$code": "a", "$scope": {"x": 2}}], [{"$maxKey": 1}]]})";

struct Rung {
  int height;
  Value value;
};

const std::vector<Rung>& ladder() {
  static const Document document = parseExtendedJson(kLadder);
  static const std::vector<Rung> rungs = [] {
    std::vector<Rung> all;
    int height = 0;
    for (const Value group : document["groups"].asArray()) {
      for (const Value value : group.asArray()) all.push_back({height, value});
      ++height;
    }
    return all;
  }();
  return rungs;
}

int sign(int number) { return number < 0 ? -1 : number > 0 ? 1 : 0; }

std::string keyOf(Value value, const Collator* collator = nullptr, bool descending = false) {
  std::string key;
  appendKey(key, value, collator, descending);
  return key;
}

// Close to a power of two, in any of the number types, for that is where they round differently.
Value anyNumber(Arena& arena) {
  constexpr int kPowers[] = {0, 31, 53, 62};
  const int64_t integer = ((int64_t{1} << kPowers[between(0, 3)]) + between(-2, 2)) * (between(0, 1) * 2 - 1);
  const double real = std::ldexp(static_cast<double>(integer), static_cast<int>(between(-1, 1)));
  switch (between(0, 5)) {
    case 0: return Value::narrowest(integer);
    case 1: return real;
    case 2: return std::nextafter(real, 0.0);
    case 3: return arena.copy(Decimal::fromInteger(integer));
    case 4: return arena.copy(Decimal::fromDoubleExactly(std::nextafter(real, 0.0)));
    default: return arena.copy(Decimal::fromInteger(integer) / Decimal::fromInteger(between(1, 3)));
  }
}

std::string anyText(std::string_view alphabet) {
  std::string text(between(0, 3), ' ');
  for (char& letter : text) letter = alphabet[between(0, std::ssize(alphabet) - 1)];
  return text;
}

enum Shape { kRung, kNumber, kString, kArray, kObject };

Value anyValue(Arena& arena, int64_t shape, int depth = 0) {
  if (shape == kRung) return ladder()[between(0, std::ssize(ladder()) - 1)].value;
  if (shape == kNumber) return anyNumber(arena);
  if (shape == kString) return arena.copyText(anyText({"aAb\0\1\x7f", 6}));
  Builder builder;
  for (int64_t count = between(0, 2); count > 0; --count) {
    const Value item = anyValue(arena, between(kRung, depth < 2 ? kObject : kString), depth + 1);
    shape == kArray ? builder.push(item) : builder.add(anyText("a"), item);
  }
  return arena.copy(shape == kArray ? Value(builder.finishArray()) : Value(builder.finish()));
}

TEST_CASE("values, their hashes and their keys follow mongod's order") {
  for (const Rung& a : ladder()) {
    for (const Rung& b : ladder()) {
      INFO(describe(a.value) << " against " << describe(b.value));
      const int order = sign(a.height - b.height);
      CHECK(sign(compareValues(a.value, b.value)) == order);
      CHECK(sign(keyOf(a.value).compare(keyOf(b.value))) == order);
      if (order == 0) CHECK(hashValue(a.value) == hashValue(b.value));
    }
  }
}

TEST_CASE("keys agree with compareValues in both directions, under a collation too") {
  const CollatorPtr caseless = Collator::parse(Document::of({{"locale", "en"}, {"strength", 2}}).view());
  CHECK(rc::check([&] {
    Arena arena;
    const int64_t shape = between(kRung, kObject);
    const Collator* collator = between(0, 1) == 1 ? caseless.get() : nullptr;
    const bool descending = between(0, 1) == 1;
    std::vector<Value> values(12);
    for (Value& value : values) value = anyValue(arena, shape);
    for (const Value a : values) {
      for (const Value b : values) {
        RC_LOG() << describe(a) << " against " << describe(b) << "\n";
        const int order = sign(compareValues(a, b, collator));
        const std::string first = keyOf(a, collator, descending);
        const std::string second = keyOf(b, collator, descending);
        RC_ASSERT(sign(first.compare(second)) == (descending ? -order : order));
        RC_ASSERT(encodedKeyLength(first + second, descending) == first.size());
        RC_ASSERT(order != 0 || hashValue(a, collator) == hashValue(b, collator));
      }
    }
  }));
}

TEST_CASE("advancing past a prefix carries over its highest bytes") {
  std::string key = "a\xff\xff";
  advancePastPrefix(key);
  CHECK(key == "b");
}

}  // namespace
}  // namespace mayfly
