#include "server/logging/line.hpp"

#include <fmt/chrono.h>
#include <unicode/unistr.h>
#include <unicode/utf8.h>

#include "core/error.hpp"
#include "core/text.hpp"

namespace mayfly {
namespace {

// Of the message, and of each field.
constexpr size_t kLongestText = size_t{10} * 1024;
// In the order of LogTopic.
constexpr std::string_view kTopicNames[kLogTopics] = {"-",    "ACCESS",   "COMMAND",  "NETWORK", "QUERY",
                                                      "REPL", "ELECTION", "INITSYNC", "STORAGE"};

enum class Quoting : uint8_t { None, Json };

void appendEscaped(std::string& out, std::string_view text, Quoting quoting) {
  const auto* bytes = reinterpret_cast<const uint8_t*>(text.data());
  for (size_t at = 0; at < text.size();) {
    if (at >= kLongestText) return void(out += "...");
    const size_t start = at;
    UChar32 letter = 0;
    U8_NEXT(bytes, at, text.size(), letter);  // NOLINT(bugprone-inc-dec-in-conditions)
    if (letter < 0) {
      out += "\uFFFD";
    } else if (letter < ' ' || (letter >= 0x7f && letter <= 0x9f) || letter == 0x2028 || letter == 0x2029) {
      out += quoting == Quoting::Json ? fmt::format("\\u{:04x}", letter) : fmt::format("\\x{:02x}", letter);
    } else {
      if (quoting == Quoting::Json && (letter == '"' || letter == '\\')) out += '\\';
      out += text.substr(start, at - start);
    }
  }
}

void appendString(std::string& out, std::string_view text) {
  out += '"';
  appendEscaped(out, text, Quoting::Json);
  out += '"';
}

// libbson's text for it, which has spaces between the tokens and leaves some control characters as they are.
void appendScalar(std::string& out, Value value) {
  if (value.is(Type::Regex) || value.is(Type::Code) || value.is(Type::CodeWithScope) || value.is(Type::Symbol) ||
      value.is(Type::DbPointer) || value.encodedSize() > kLongestText)
    return appendString(out, describe(value));
  std::string json = toRelaxedJson(Document::of({{"", value}}).view());
  std::erase(json, ' ');
  constexpr std::string_view kOpening = R"({"":)";
  out += std::string_view(json).substr(kOpening.size(), json.size() - kOpening.size() - 1);
}

// Once `out` is as long as `limit`, what is left of each object or array is shown as "...".
void appendValue(std::string& out, Value value, size_t limit) {
  if (value.isString()) return appendString(out, value.asString());
  if (!value.isObject() && !value.isArray()) return appendScalar(out, value);
  out += value.isObject() ? '{' : '[';
  const size_t start = out.size();
  for (const auto& [name, inner] : value.asDocument()) {
    if (out.size() > start) out += ',';
    if (out.size() >= limit) {
      out += value.isObject() ? R"("...":"...")" : R"("...")";
      break;
    }
    if (value.isObject()) {
      appendString(out, name);
      out += ':';
    }
    appendValue(out, inner, limit);
  }
  out += value.isObject() ? '}' : ']';
}

template <typename Visit>
void forEach(const LogFields& fields, const Visit& visit) {
  for (const Field& field : fields.list) {
    if (!field.value.isMissing()) visit(field);
  }
  for (const Field& field : fields.document) visit(field);
}

std::string timeText(Date time, bool usesUtc) {
  const std::time_t seconds = time.millis / 1000;
  const std::tm parts = usesUtc ? fmt::gmtime(seconds) : fmt::localtime(seconds);
  const int64_t offset = std::abs(parts.tm_gmtoff) / 60;
  const std::string zone = fmt::format("{}{:02}:{:02}", parts.tm_gmtoff < 0 ? '-' : '+', offset / 60, offset % 60);
  return fmt::format("{:%FT%T}.{:03}{}", parts, time.millis % 1000, usesUtc ? "Z" : zone);
}

}  // namespace

std::string asValidUtf8(std::string_view text) {
  std::string valid;
  return icu::UnicodeString::fromUTF8(text).toUTF8String(valid);
}

std::string toJsonLine(DocView fields, size_t mostFieldBytes) {
  std::string out = "{";
  for (const auto& [name, value] : fields) {
    if (out.size() > 1) out += ',';
    appendString(out, name);
    out += ':';
    appendValue(out, value, out.size() + mostFieldBytes);
  }
  return out + "}";
}

std::string asText(const LogLine& line, bool usesUtc) {
  std::string out = fmt::format("{} {} ", timeText(line.time, usesUtc), line.severity);
  appendEscaped(out, line.message, Quoting::None);
  forEach(line.fields, [&](const Field& field) {
    out += fmt::format(" {}=", field.name);
    appendValue(out, field.value, out.size() + kLongestText);
  });
  return out;
}

std::string asJson(const LogLine& line, bool usesUtc) {
  std::string out =
      fmt::format(R"({{"t":{{"$date":"{}"}},"s":"{}","c":"{}","id":0,"ctx":"mayfly","msg":)",
                  timeText(line.time, usesUtc), line.severity, kTopicNames[static_cast<size_t>(line.topic)]);
  appendString(out, line.message);
  const size_t withoutFields = out.size();
  forEach(line.fields, [&](const Field& field) {
    out += out.size() == withoutFields ? R"(,"attr":{)" : ",";
    appendString(out, field.name);
    out += ':';
    appendValue(out, field.value, out.size() + kLongestText);
  });
  return out + (out.size() == withoutFields ? "}" : "}}");
}

}  // namespace mayfly
