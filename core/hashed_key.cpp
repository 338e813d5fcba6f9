#include "core/hashed_key.hpp"

#include <bson/bson.h>

#include <limits>

#include "core/builder.hpp"
#include "core/compare.hpp"

// libbson discourages its MD5 because MD5 is weak, which does not matter to an index.
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

namespace mayfly {
namespace {

// mongod's number for each Rank.
constexpr int32_t kRankNumbers[] = {-1, 0, 5, 10, 15, 20, 25, 30, 35, 40, 45, 47, 50, 55, 60, 65, 127};

class Hasher {
 public:
  Hasher() {
    bson_md5_init(&state_);
    addNumber(int32_t{0});  // the seed
  }

  void add(Value value, std::optional<std::string_view> name) {
    addNumber(kRankNumbers[static_cast<size_t>(rankOf(value))]);
    // A name in a document is followed by its NUL.
    if (name) addBytes({name->data(), name->size() + 1});
    if (value.isNumber()) {
      const bool isTwoToThe63 = value.is(Type::Double) && value.asDouble() == 0x1p63;
      // A decimal rounds where a double is cut off.
      const Decimal rounded = value.is(Type::Decimal) ? value.asDecimal().nearestInteger() : Decimal();
      if (value.is(Type::Decimal)) value = Value(rounded);
      addNumber(isTwoToThe63 ? std::numeric_limits<int64_t>::min() : value.toInt64());
    } else if (value.isContainer()) {
      for (const Field& field : value.asDocument()) add(field.value, field.name);
      addNumber(int32_t{0});  // the end of the document
    } else {
      addEncoded(value);
    }
  }

  int64_t finish() {
    uint8_t digest[16];
    bson_md5_finish(&state_, digest);
    return load<int64_t>(reinterpret_cast<const char*>(digest));
  }

 private:
  [[gnu::noinline]] void addEncoded(Value scalar) {
    Builder holder;
    holder.add("", scalar);
    const std::string_view document = holder.finish().bytes();
    addBytes(document.substr(document.size() - 1 - scalar.encodedSize(), scalar.encodedSize()));
  }
  void addBytes(std::string_view bytes) {
    bson_md5_append(&state_, reinterpret_cast<const uint8_t*>(bytes.data()), static_cast<uint32_t>(bytes.size()));
  }
  template <typename T>
  void addNumber(T number) {
    addBytes({reinterpret_cast<const char*>(&number), sizeof number});
  }

  bson_md5_t state_{};
};

}  // namespace

int64_t hashedKey(Value value) {
  Hasher hasher;
  hasher.add(value, std::nullopt);
  return hasher.finish();
}

}  // namespace mayfly
