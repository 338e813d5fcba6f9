// Finding one string in another: positions, splitting and replacing.

#include "query/expression/numbers.hpp"
#include "query/expression/operators/families.hpp"
#include "query/expression/text_buffer.hpp"
#include "query/expression/utf8.hpp"

namespace mayfly {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

// memmem takes linear time, where string_view::find can take quadratic.
size_t search(std::string_view text, std::string_view token) {
  if (token.empty()) return 0;
  const void* found = memmem(text.data(), text.size(), token.data(), token.size());
  return found == nullptr ? kNowhere : static_cast<size_t>(static_cast<const char*>(found) - text.data());
}

Value indexOfBytes(const OperatorCall& call) {
  const Value input = call.evaluate(0);
  if (input.isNullish()) return Value::null();
  const std::string_view text = call.string(input, ErrorCode{40091}, "its first argument");
  const std::string_view token = call.string(call.evaluate(1), ErrorCode{40092}, "its second argument");
  const size_t start = positionArgument(call, 2, 0);
  const size_t end = std::min(positionArgument(call, 3, kNowhere), text.size());
  const size_t found = start > end ? kNowhere : search(text.substr(start, end - start), token);
  return found == kNowhere ? -1 : static_cast<int32_t>(start + found);
}

Value indexOfCodePoints(const OperatorCall& call) {
  const Value input = call.evaluate(0);
  if (input.isNullish()) return Value::null();
  const std::string_view text = call.string(input, ErrorCode{40093}, "its first argument");
  const std::string_view token = call.string(call.evaluate(1), ErrorCode{40094}, "its second argument");
  const size_t start = positionArgument(call, 2, 0);
  if (hasStrayByte(text)) call.fail(ErrorCode{40095}, "requires valid UTF-8");
  const size_t end = std::min(positionArgument(call, 3, kNowhere), countCodePoints(text));
  if (start == 0 && text.empty() && token.empty()) return 0;
  const std::string_view rest = text.substr(codePointBytes(text, start));
  const size_t found = search(rest, token);
  if (found == kNowhere) return -1;
  // Unlike in $indexOfBytes, the match only has to begin before the end.
  const size_t position = start + countCodePoints(rest.substr(0, found));
  return position < end ? static_cast<int32_t>(position) : -1;
}

Value split(const OperatorCall& call) {
  const auto [input, given] = call.evaluate<2>();
  if (anyNullish(input, given)) return Value::null();
  std::string_view text = call.string(input, ErrorCode{40085}, "its first argument");
  const std::string_view separator = call.string(given, ErrorCode{40086}, "the separator");
  if (separator.empty()) call.fail(ErrorCode{40087}, "requires a separator that is not empty");
  return makeArray(call.frame(), [&](Builder& out) {
    for (size_t found = 0; (found = search(text, separator)) != kNowhere;
         text.remove_prefix(found + separator.size())) {
      out.push(text.substr(0, found));
    }
    out.push(text);
  });
}

template <bool All>
Value replace(const OperatorCall& call) {
  const auto [input, find, replacement] = call.evaluate<3>();
  if (!input.isNullish()) call.string(input, ErrorCode{51746}, "'input'");
  if (!find.isNullish()) call.string(find, ErrorCode{51745}, "'find'");
  if (!replacement.isNullish()) call.string(replacement, ErrorCode{51744}, "'replacement'");
  if (anyNullish(input, find, replacement)) return Value::null();

  std::string_view text = input.asString();
  const std::string_view token = find.asString();
  TextBuffer result;
  for (size_t found = 0; (found = search(text, token)) != kNowhere;) {
    result.append(text.substr(0, found));
    result.append(replacement.asString());
    text.remove_prefix(found + token.size());
    if (!All || text.empty()) break;
    if (!token.empty()) continue;
    // As on mongod, the empty string is found before every byte, even within a character, and at the end.
    result.append(text.substr(0, 1));
    text.remove_prefix(1);
  }
  result.append(text);
  return result.keepIn(call.frame());
}

constexpr NamedArguments kReplace{
    ErrorCode{51751},
    ErrorCode{51750},
    {{"input", ErrorCode{51749}}, {"find", ErrorCode{51748}}, {"replacement", ErrorCode{51747}}}};

constexpr Operator kOperators[] = {
    {"$indexOfBytes", between(2, 4), indexOfBytes},
    {"$indexOfCP", between(2, 4), indexOfCodePoints},
    {"$replaceAll", kReplace, replace<true>},
    {"$replaceOne", kReplace, replace<false>},
    {"$split", exactly(2), split},
};

}  // namespace

const OperatorFamily kSearchingOperators{"Searching strings", kOperators};

}  // namespace mayfly
