#include "core/regex.hpp"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "core/error.hpp"

namespace mayfly {
namespace {

constexpr uint32_t kMatchSteps = 10'000'000;
constexpr uint32_t kMatchHeapKilobytes = 64 * 1024;

uint32_t compileOptions(std::string_view flags) {
  uint32_t options = PCRE2_UTF | PCRE2_MATCH_INVALID_UTF;
  for (const char flag : flags) {
    switch (flag) {
      case 'i': options |= PCRE2_CASELESS; break;
      case 'm': options |= PCRE2_MULTILINE; break;
      case 's': options |= PCRE2_DOTALL; break;
      case 'x': options |= PCRE2_EXTENDED; break;
      case 'u': break;
      default: fail(ErrorCode{51108}, "invalid flag in regex options: {}", flags);
    }
  }
  return options;
}

std::string messageFor(int error) {
  PCRE2_UCHAR text[160];
  pcre2_get_error_message(error, text, sizeof text);
  return reinterpret_cast<const char*>(text);
}

struct MatchData {
  explicit MatchData(pcre2_match_data* created) : data(created) {}
  MatchData(const MatchData&) = delete;
  MatchData& operator=(const MatchData&) = delete;
  ~MatchData() { pcre2_match_data_free(data); }
  pcre2_match_data* data;
};

}  // namespace

struct Regex::Compiled {
  Compiled() = default;
  Compiled(const Compiled&) = delete;
  Compiled& operator=(const Compiled&) = delete;
  ~Compiled() {
    pcre2_code_free(code);
    pcre2_match_context_free(limits);
  }

  bool match(std::string_view subject, size_t start, const MatchData& result) const {
    const auto* text = reinterpret_cast<PCRE2_SPTR>(subject.empty() ? "" : subject.data());
    int outcome = pcre2_match(code, text, subject.size(), start, 0, result.data, limits);
    // Compiled code has a small stack; the interpreter backtracks on the heap.
    if (outcome == PCRE2_ERROR_JIT_STACKLIMIT)
      outcome = pcre2_match(code, text, subject.size(), start, PCRE2_NO_JIT, result.data, limits);
    if (outcome < PCRE2_ERROR_NOMATCH)
      fail(ErrorCode{51156}, "Error occurred while executing the regular expression: {}", messageFor(outcome));
    return outcome >= 0;
  }

  pcre2_code* code = nullptr;
  pcre2_match_context* limits = pcre2_match_context_create(nullptr);
};

Regex::Regex(std::string_view pattern, std::string_view flags, ErrorCode invalid) {
  auto compiled = std::make_shared<Compiled>();
  int error = 0;
  PCRE2_SIZE offset = 0;
  compiled->code = pcre2_compile(reinterpret_cast<PCRE2_SPTR>(pattern.empty() ? "" : pattern.data()), pattern.size(),
                                 compileOptions(flags), &error, &offset, nullptr);
  if (compiled->code == nullptr) fail(invalid, "Regular expression is invalid: {}", messageFor(error));
  pcre2_jit_compile(compiled->code, PCRE2_JIT_COMPLETE);
  pcre2_set_match_limit(compiled->limits, kMatchSteps);
  pcre2_set_heap_limit(compiled->limits, kMatchHeapKilobytes);
  compiled_ = std::move(compiled);
}

bool Regex::matches(std::string_view subject) const {
  return compiled_->match(subject, 0, MatchData(pcre2_match_data_create(1, nullptr)));
}

std::vector<std::optional<std::string_view>> Regex::find(std::string_view subject, size_t start) const {
  const MatchData result(pcre2_match_data_create_from_pattern(compiled_->code, nullptr));
  if (!compiled_->match(subject, start, result)) return {};
  const PCRE2_SIZE* offsets = pcre2_get_ovector_pointer(result.data);
  std::vector<std::optional<std::string_view>> groups(pcre2_get_ovector_count(result.data));
  for (auto& group : groups) {
    if (offsets[0] != PCRE2_UNSET) group = subject.substr(offsets[0], offsets[1] - offsets[0]);
    offsets += 2;
  }
  return groups;
}

}  // namespace mayfly
