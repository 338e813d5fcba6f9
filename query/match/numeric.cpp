// $mod and the four bit tests.
#include <algorithm>
#include <cmath>
#include <limits>

#include "core/error.hpp"
#include "core/text.hpp"
#include "query/match/operators.hpp"
#include "query/match/path_predicate.hpp"

namespace mayfly {
namespace {

// Rounded toward zero. Nothing for what is not a number or does not fit.
std::optional<int64_t> truncated(Value value) {
  if (value.is(Type::Decimal)) return value.asDecimal().toInteger();
  return (value.is(Type::Double) ? Value(std::trunc(value.asDouble())) : value).toExactInt64();
}

class Modulo final : public PathPredicate {
 public:
  Modulo(const Clause& clause, int64_t divisor, int64_t remainder)
      : PathPredicate(PredicateKind::Modulo, clause), divisor_(divisor), remainder_(remainder) {}

  bool matchesValue(Value value, MatchState& /*state*/) const override {
    const auto dividend = truncated(value);
    // The lowest int64 divided by -1 would trap.
    return dividend && (divisor_ == -1 ? 0 : *dividend % divisor_) == remainder_;
  }

 private:
  int64_t divisor_;
  int64_t remainder_;
};

// 64 bits of a mask, which is sparse because a position may be as high as 2^31.
struct MaskWord {
  size_t index;
  uint64_t bits;
};
using Mask = std::vector<MaskWord>;

constexpr size_t kWordBits = 64;

// Binary data is little-endian, and goes on with zeros.
uint64_t wordOf(std::string_view bytes, size_t index) {
  uint64_t word = 0;
  const size_t start = index * sizeof word;
  if (start < bytes.size()) std::memcpy(&word, bytes.data() + start, std::min(sizeof word, bytes.size() - start));
  return word;
}

// A number goes on with its sign.
uint64_t wordOf(int64_t number, size_t index) { return static_cast<uint64_t>(index == 0 ? number : number >> 63); }

class BitMatch final : public PathPredicate {
 public:
  BitMatch(const Clause& clause, BitTest test, Mask mask)
      : PathPredicate(PredicateKind::Other, clause), test_(test), mask_(std::move(mask)) {}

  bool matchesValue(Value value, MatchState& state) const override {
    state.query.operation->tickBytes(mask_.size() * sizeof(MaskWord));
    if (value.is(Type::Binary)) return holdsFor(value.bytes());
    const auto number = value.toExactInt64();
    return number && holdsFor(*number);
  }

 private:
  template <typename Bits>
  bool holdsFor(Bits bits) const {
    // "All set" is "not any clear", and the other way round.
    const bool seeksSet = test_ == BitTest::AnySet || test_ == BitTest::AllClear;
    const bool found = std::any_of(mask_.begin(), mask_.end(), [&](const MaskWord& mask) {
      const uint64_t word = wordOf(bits, mask.index);
      return ((seeksSet ? word : ~word) & mask.bits) != 0;
    });
    return found == (test_ == BitTest::AnySet || test_ == BitTest::AnyClear);
  }

  BitTest test_;
  Mask mask_;
};

Mask maskOfPositions(ArrayView positions) {
  Mask mask;
  for (const Value given : positions) {
    const int64_t position = given.toExactInt64().value_or(-1);
    if (position < 0 || position > std::numeric_limits<int32_t>::max()) {
      fail(ErrorCode::BadValue, "a bit position must be a 32-bit integer that is not negative, not {}",
           describe(given));
    }
    const size_t index = static_cast<size_t>(position) / kWordBits;
    if (mask.empty() || mask.back().index != index) mask.push_back({index, 0});
    mask.back().bits |= uint64_t{1} << static_cast<size_t>(position) % kWordBits;
  }
  return mask;
}

Mask parseMask(const Clause& clause) {
  const Value given = clause.operand;
  if (given.isArray()) return maskOfPositions(given.asArray());
  if (given.isNumber()) {
    const int64_t bits = given.toExactInt64().value_or(-1);
    if (bits < 0) {
      fail(ErrorCode::FailedToParse, "{} needs a 64-bit integer that is not negative, not {}", clause.name,
           describe(given));
    }
    return {{0, static_cast<uint64_t>(bits)}};
  }
  if (!given.is(Type::Binary)) fail(ErrorCode::BadValue, "{} takes an array, a number or binary data", clause.name);
  Mask mask;
  for (size_t index = 0; index * sizeof(uint64_t) < given.bytes().size(); ++index) {
    if (const uint64_t bits = wordOf(given.bytes(), index); bits != 0) mask.push_back({index, bits});
  }
  return mask;
}

}  // namespace

PredicatePtr parseBitTest(BitTest test, const Clause& clause) {
  return std::make_unique<BitMatch>(clause, test, parseMask(clause));
}

PredicatePtr parseMod(const Clause& clause) {
  if (!clause.operand.isArray() || clause.operand.asArray().count() != 2) {
    fail(ErrorCode::BadValue, "$mod needs an array of a divisor and a remainder");
  }
  const auto divisor = truncated(clause.operand.asArray().at(0));
  const auto remainder = truncated(clause.operand.asArray().at(1));
  if (!divisor || !remainder) fail(ErrorCode::BadValue, "$mod needs numbers that fit a 64-bit integer");
  if (*divisor == 0) fail(ErrorCode::BadValue, "the divisor of $mod cannot be 0");
  return std::make_unique<Modulo>(clause, *divisor, *remainder);
}

}  // namespace mayfly
