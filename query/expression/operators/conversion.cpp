// $convert and its shorthands. Each conversion gives a missing value for an input that it cannot convert, so that
// `onError` costs no exception.

#include <charconv>
#include <cmath>

#include "core/text.hpp"
#include "query/expression/binary_text.hpp"
#include "query/expression/dates/formatting.hpp"
#include "query/expression/dates/parsing.hpp"
#include "query/expression/operators/families.hpp"
#include "query/expression/results.hpp"

namespace mayfly {
namespace {

struct Target {
  Type type;
  uint8_t subtype = 0;
  std::optional<BinaryFormat> format;
};

std::string_view withoutPlus(std::string_view text) {
  return text.substr(text.starts_with('+') && !text.starts_with("+-") ? 1 : 0);
}

template <typename Number, typename... Format>
std::optional<Number> parseNumber(std::string_view text, Format... format) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number, format...);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

// mongod refuses hexadecimal only where the text starts with exactly "0x".
std::optional<double> parseDouble(std::string_view text) {
  const std::string_view digits = text.substr(text.starts_with('+') || text.starts_with('-') ? 1 : 0);
  if (text.starts_with("0x") || !equalIgnoringCase(digits.substr(0, 2), "0x"))
    return parseNumber<double>(withoutPlus(text));
  const auto magnitude = parseNumber<double>(digits.substr(2), std::chars_format::hex);
  if (!magnitude || std::signbit(*magnitude) || !std::isfinite(*magnitude)) return std::nullopt;
  return text.front() == '-' ? -*magnitude : *magnitude;
}

// Digits past the 34th are dropped, not rounded.
std::optional<Decimal> parseDecimal(std::string_view text) {
  constexpr int kDigits = 34;
  std::string number(withoutPlus(text));
  // The decimal library forgives bad syntax, and a double's is the same.
  double ignored = 0;
  if (std::from_chars(number.data(), number.data() + number.size(), ignored).ptr != number.data() + number.size())
    return std::nullopt;
  int significant = 0;
  for (char& digit : number) {
    if (digit == 'e' || digit == 'E') break;
    if (digit < '0' || digit > '9' || (digit == '0' && significant == 0)) continue;
    if (++significant > kDigits) digit = '0';
  }
  return Decimal::parse(number);
}

template <typename T>
Value orMissing(std::optional<T> value) {
  return value ? Value(*value) : Value();
}

Value toDouble(Value input) {
  switch (input.type()) {
    case Type::Bool:
    case Type::Date:
    case Type::Int32:
    case Type::Int64: return static_cast<double>(input.asInt64());
    case Type::Double: return input;
    case Type::Decimal: {
      const double nearest = input.toDouble();
      const bool overflows = std::isinf(nearest) && !input.asDecimal().isInfinite();
      const bool underflows = std::abs(nearest) < std::numeric_limits<double>::min() && input.isTruthy();
      return overflows || underflows ? Value() : nearest;
    }
    case Type::String: {
      const auto parsed = parseDouble(input.asString());
      return parsed && std::fpclassify(*parsed) != FP_SUBNORMAL ? Value(*parsed) : Value();
    }
    default: return {};
  }
}

Value toDecimal(Value input, Arena& arena) {
  if (input.isNumber()) return arena.copy(input.toDecimal());
  if (input.is(Type::Bool) || input.is(Type::Date)) return arena.copy(Decimal::fromInteger(input.asInt64()));
  const auto parsed = input.isString() ? parseDecimal(input.asString()) : std::nullopt;
  return parsed ? arena.copy(*parsed) : Value();
}

Value toLong(Value input) {
  switch (input.type()) {
    case Type::Bool:
    case Type::Date:
    case Type::Int32:
    case Type::Int64: return input.asInt64();
    case Type::Double: return orMissing(Value(std::trunc(input.asDouble())).toExactInt64());
    case Type::Decimal: return orMissing(input.asDecimal().toInteger());
    case Type::String: return orMissing(parseNumber<int64_t>(withoutPlus(input.asString())));
    default: return {};
  }
}

Value toInt(Value input) {
  using Limits = std::numeric_limits<int32_t>;
  if (input.is(Type::Date)) return {};
  if (input.is(Type::Double) && (input.asDouble() < Limits::min() || input.asDouble() > Limits::max())) return {};
  return orMissing(toExactInt32(toLong(input)));
}

Value toDate(Value input) {
  if (input.isString()) return orMissing(parseDate(input.asString(), std::nullopt, TimeZone()));
  if (input.isNumber() && !input.is(Type::Int32)) {
    const Value millis = toLong(input);
    return millis.isMissing() ? millis : Date{millis.asInt64()};
  }
  return orMissing(dateWithin(input));
}

std::string doubleText(double number) {
  if (std::isnan(number)) return "NaN";
  if (std::isinf(number)) return number < 0 ? "-Infinity" : "Infinity";
  return fmt::format("{}", number);
}

BinaryFormat requiredFormat(const OperatorCall& call, const Target& target) {
  if (!target.format) call.fail(ErrorCode{4341115}, "requires a 'format' between strings and binary data");
  return *target.format;
}

Value toString(const OperatorCall& call, Value input, const Target& target) {
  const Frame& frame = call.frame();
  switch (input.type()) {
    case Type::String: return input;
    case Type::Bool: return input.asBool() ? "true" : "false";
    case Type::Int32:
    case Type::Int64: return keep(frame, std::to_string(input.asInt64()));
    case Type::Double: return keep(frame, doubleText(input.asDouble()));
    case Type::Decimal: return keep(frame, input.asDecimal().text());
    case Type::ObjectId: return keep(frame, toHex(input.bytes()));
    case Type::Date: return formatDate(call, input.asDate(), kIsoFormat, TimeZone());
    case Type::Binary: {
      const auto text = binaryToText(input, requiredFormat(call, target));
      if (text) checkTextLength(text->size());
      return text ? keep(frame, *text) : Value();
    }
    default: return {};
  }
}

Value toObjectId(Value input, Arena& arena) {
  if (input.is(Type::ObjectId)) return input;
  const auto bytes =
      input.isString() && input.asString().size() == 2 * sizeof(ObjectId) ? fromHex(input.asString()) : std::nullopt;
  return bytes ? arena.copy(Value(Type::ObjectId, *bytes)) : Value();
}

Value toBinary(const OperatorCall& call, Value input, const Target& target) {
  if (input.is(Type::Binary)) return {Type::Binary, input.bytes(), target.subtype};
  if (!input.isString()) return {};
  const BinaryFormat format = requiredFormat(call, target);
  if ((format == BinaryFormat::Uuid) != (target.subtype == kUuidSubtype)) return {};
  const auto bytes = textToBinary(input.asString(), format);
  return bytes ? keep(call.frame(), Value(Type::Binary, *bytes, target.subtype)) : Value();
}

Value tryConversion(const OperatorCall& call, Value input, const Target& target) {
  switch (target.type) {
    case Type::Bool: return input.isTruthy();
    case Type::Int32: return toInt(input);
    case Type::Int64: return toLong(input);
    case Type::Double: return toDouble(input);
    case Type::Decimal: return toDecimal(input, call.frame().arena);
    case Type::Date: return toDate(input);
    case Type::String: return toString(call, input, target);
    case Type::ObjectId: return toObjectId(input, call.frame().arena);
    case Type::Binary: return toBinary(call, input, target);
    default: return {};
  }
}

[[noreturn]] void failConversion(const OperatorCall& call, Value input, const Target& target) {
  call.reject(ErrorCode::ConversionFailure, fmt::format("a value that converts to {}", typeName(target.type)), input);
}

Type parseType(const OperatorCall& call, Value to) {
  if (to.isString()) {
    const auto type = typeNamed(to.asString());
    if (!type) call.reject(ErrorCode::BadValue, "the name of a type as 'to'", to);
    return *type;
  }
  const int32_t number = call.int32(to, ErrorCode::FailedToParse, "'to', unless that is a string");
  const bool isKnown =
      (number >= -1 && number <= static_cast<int>(Type::Decimal)) || number == static_cast<int>(Type::MaxKey);
  if (!isKnown) call.reject(ErrorCode::FailedToParse, "the number of a type as 'to'", to);
  return static_cast<Type>(number);
}

uint8_t parseSubtype(const OperatorCall& call, Value subtype) {
  constexpr int kLastStandard = 8;
  constexpr int kFirstUserDefined = 128;
  if (subtype.isMissing()) return 0;
  const int32_t number =
      call.int32(call.number(subtype, ErrorCode{4341108}, "'subtype'"), ErrorCode{4341106}, "'subtype'");
  if (number < 0 || number > UINT8_MAX || (number > kLastStandard && number < kFirstUserDefined)) {
    call.reject(ErrorCode{4341107}, "a subtype of binary data", subtype);
  }
  return static_cast<uint8_t>(number);
}

std::optional<BinaryFormat> parseFormat(const OperatorCall& call, Value format) {
  if (format.isNullish()) return std::nullopt;
  const auto known = binaryFormatNamed(call.string(format, ErrorCode{4341114}, "'format'"));
  if (!known) call.reject(ErrorCode{4341125}, "base64, base64url, hex, utf8 or uuid as 'format'", format);
  return known;
}

enum Position : uint8_t { kTo, kInput, kFormat, kOnError, kOnNull };
constexpr NamedArguments kConvert{
    ErrorCode::FailedToParse,
    ErrorCode::FailedToParse,
    {{"to", ErrorCode::FailedToParse}, {"input", ErrorCode::FailedToParse}, {"format"}, {"onError"}, {"onNull"}}};

Value convert(const OperatorCall& call) {
  const auto [to, input, format] = call.evaluate<3>();
  const auto type =
      to.isNullish() ? std::nullopt : std::optional(parseType(call, to.isObject() ? to.asDocument()["type"] : to));
  if (input.isNullish()) return call.evaluate(kOnNull, Value::null());
  if (!type) return Value::null();
  const Value subtype = type == Type::Binary && to.isObject() ? to.asDocument()["subtype"] : Value();
  const Target target{*type, parseSubtype(call, subtype), parseFormat(call, format)};
  const Value result = tryConversion(call, input, target);
  if (!result.isMissing()) return result;
  if (!call.has(kOnError)) failConversion(call, input, target);
  return call.evaluate(kOnError);
}

template <Type To, BinaryFormat Format = BinaryFormat::Auto>
constexpr Operator shorthand(std::string_view name) {
  return {name, exactly(1, ErrorCode{50723}), [](const OperatorCall& call) {
            const Target target{To, Format == BinaryFormat::Uuid ? kUuidSubtype : uint8_t{0}, Format};
            const Value input = call.evaluate(0);
            if (input.isNullish()) return Value::null();
            const Value result = tryConversion(call, input, target);
            if (result.isMissing()) failConversion(call, input, target);
            return result;
          }};
}

constexpr Operator kOperators[] = {
    {"$convert", kConvert, convert},      shorthand<Type::Bool>("$toBool"),
    shorthand<Type::Date>("$toDate"),     shorthand<Type::Decimal>("$toDecimal"),
    shorthand<Type::Double>("$toDouble"), shorthand<Type::Int32>("$toInt"),
    shorthand<Type::Int64>("$toLong"),    shorthand<Type::ObjectId>("$toObjectId"),
    shorthand<Type::String>("$toString"), shorthand<Type::Binary, BinaryFormat::Uuid>("$toUUID"),
};

}  // namespace

const OperatorFamily kConversionOperators{"Conversions", kOperators};

}  // namespace mayfly
