#include "core/collator.hpp"

#include <unicode/ucol.h>
#include <unicode/unistr.h>

#include <array>

#include "core/arguments.hpp"
#include "core/error.hpp"

namespace mayfly {
namespace {

// The version that mongod reports, and that dumps of its indexes therefore carry.
constexpr std::string_view kReportedVersion = "57.1";

struct Options {
  std::string_view locale;
  std::optional<bool> caseLevel, numericOrdering, normalization, backwards;
  std::optional<std::string_view> caseFirst, alternate, maxVariable, version;
  std::optional<int64_t> strength;
};

template <typename Setting>
struct Choice {
  std::string_view name;
  Setting setting;
};

constexpr Choice<UColAttributeValue> kCaseFirst[] = {
    {"upper", UCOL_UPPER_FIRST}, {"lower", UCOL_LOWER_FIRST}, {"off", UCOL_OFF}};
constexpr Choice<UColAttributeValue> kAlternate[] = {{"non-ignorable", UCOL_NON_IGNORABLE}, {"shifted", UCOL_SHIFTED}};
constexpr Choice<UColReorderCode> kMaxVariable[] = {{"punct", UCOL_REORDER_CODE_PUNCTUATION},
                                                    {"space", UCOL_REORDER_CODE_SPACE}};

template <typename Setting, size_t N>
Setting settingNamed(const Choice<Setting> (&choices)[N], std::string_view option, std::string_view name) {
  for (const auto& choice : choices) {
    if (choice.name == name) return choice.setting;
  }
  failUnknownChoice({"collation", option}, name);
}

template <typename Setting, size_t N>
std::string_view nameOf(const Choice<Setting> (&choices)[N], Setting setting) {
  for (const auto& choice : choices) {
    if (choice.setting == setting) return choice.name;
  }
  return choices[0].name;
}

icu::LocalUCollatorPointer openLocale(std::string_view locale) {
  const std::string name(locale);
  if (name.empty() || name.find('\0') != std::string::npos) fail(ErrorCode::BadValue, "Field 'locale' is invalid");
  UErrorCode status = U_ZERO_ERROR;
  icu::LocalUCollatorPointer collator(ucol_open(name.c_str(), &status));
  // ICU falls back to a related locale, where mongod insists on the exact name.
  const char* found =
      U_SUCCESS(status) != 0 ? ucol_getLocaleByType(collator.getAlias(), ULOC_VALID_LOCALE, &status) : nullptr;
  if (found == nullptr || name != found || name == "root") {
    fail(ErrorCode::BadValue, "Field 'locale' is invalid in the collation: \"{}\"", name);
  }
  return collator;
}

void configure(UCollator* collator, const Options& options) {
  UErrorCode status = U_ZERO_ERROR;
  const auto set = [&](UColAttribute attribute, UColAttributeValue value) {
    ucol_setAttribute(collator, attribute, value, &status);
  };
  const auto toggle = [&](UColAttribute attribute, std::optional<bool> on) {
    if (on) set(attribute, *on ? UCOL_ON : UCOL_OFF);
  };
  toggle(UCOL_CASE_LEVEL, options.caseLevel);
  toggle(UCOL_NUMERIC_COLLATION, options.numericOrdering);
  toggle(UCOL_NORMALIZATION_MODE, options.normalization);
  toggle(UCOL_FRENCH_COLLATION, options.backwards);
  if (options.caseFirst) set(UCOL_CASE_FIRST, settingNamed(kCaseFirst, "caseFirst", *options.caseFirst));
  if (options.alternate) set(UCOL_ALTERNATE_HANDLING, settingNamed(kAlternate, "alternate", *options.alternate));
  if (options.maxVariable)
    ucol_setMaxVariable(collator, settingNamed(kMaxVariable, "maxVariable", *options.maxVariable), &status);
  if (options.strength) {
    constexpr std::array kLevels = {UCOL_PRIMARY, UCOL_SECONDARY, UCOL_TERTIARY, UCOL_QUATERNARY, UCOL_IDENTICAL};
    if (*options.strength < 1 || *options.strength > 5)
      fail(ErrorCode::BadValue, "Field 'strength' must be an integer 1 through 5");
    set(UCOL_STRENGTH, kLevels[*options.strength - 1]);
  }
  if (U_FAILURE(status) != 0)
    fail(ErrorCode::OperationFailed, "Failed to set up the collation: {}", u_errorName(status));
}

Document spellOut(const UCollator* collator, std::string_view locale) {
  UErrorCode status = U_ZERO_ERROR;
  const auto get = [&](UColAttribute attribute) { return ucol_getAttribute(collator, attribute, &status); };
  const int32_t strength = get(UCOL_STRENGTH) == UCOL_IDENTICAL ? 5 : get(UCOL_STRENGTH) + 1;
  const bool caseLevel = get(UCOL_CASE_LEVEL) == UCOL_ON;
  const bool backwards = get(UCOL_FRENCH_COLLATION) == UCOL_ON;
  if (backwards && strength == 1) fail(ErrorCode::BadValue, "'backwards' is invalid with 'strength' of 1");
  if (get(UCOL_CASE_FIRST) != UCOL_OFF && !caseLevel && strength <= 2) {
    fail(ErrorCode::BadValue, "'caseFirst' is invalid unless 'caseLevel' is on or 'strength' is greater than 2");
  }
  return Document::of({{"locale", locale},
                       {"caseLevel", caseLevel},
                       {"caseFirst", nameOf(kCaseFirst, get(UCOL_CASE_FIRST))},
                       {"strength", strength},
                       {"numericOrdering", get(UCOL_NUMERIC_COLLATION) == UCOL_ON},
                       {"alternate", nameOf(kAlternate, get(UCOL_ALTERNATE_HANDLING))},
                       {"maxVariable", nameOf(kMaxVariable, ucol_getMaxVariable(collator))},
                       {"normalization", get(UCOL_NORMALIZATION_MODE) == UCOL_ON},
                       {"backwards", backwards},
                       {"version", kReportedVersion}});
}

}  // namespace

CollatorPtr Collator::parse(DocView spec) {
  if (spec.empty()) return nullptr;
  Options options;
  readArguments("collation", spec,
                {required("locale", options.locale),
                 {"caseLevel", options.caseLevel},
                 {"caseFirst", options.caseFirst},
                 {"strength", options.strength},
                 {"numericOrdering", options.numericOrdering},
                 {"alternate", options.alternate},
                 {"maxVariable", options.maxVariable},
                 {"normalization", options.normalization},
                 Argument("backwards", options.backwards).notNull(),
                 {"version", options.version}});
  if (options.locale == "simple") return nullptr;
  auto collator = openLocale(options.locale);
  configure(collator.getAlias(), options);
  if (options.version && *options.version != kReportedVersion) {
    fail(ErrorCode::IncompatibleCollationVersion, "Requested collation version {} but the only available one is {}",
         *options.version, kReportedVersion);
  }
  Document spelledOut = spellOut(collator.getAlias(), options.locale);
  return std::make_shared<const Collator>(collator.orphan(), std::move(spelledOut));
}

Collator::~Collator() { ucol_close(icu_); }

int Collator::compare(std::string_view a, std::string_view b) const {
  UErrorCode status = U_ZERO_ERROR;
  return ucol_strcollUTF8(icu_, a.data(), static_cast<int32_t>(a.size()), b.data(), static_cast<int32_t>(b.size()),
                          &status);
}

std::string Collator::sortKey(std::string_view text) const {
  const auto wide = icu::UnicodeString::fromUTF8({text.data(), static_cast<int32_t>(text.size())});
  std::string key(text.size() * 2 + 16, '\0');
  const auto fill = [&] {
    return static_cast<size_t>(ucol_getSortKey(icu_, wide.getBuffer(), wide.length(),
                                               reinterpret_cast<uint8_t*>(key.data()),
                                               static_cast<int32_t>(key.size())));
  };
  const size_t terminatedSize = fill();
  if (terminatedSize > key.size()) {
    key.resize(terminatedSize);
    fill();
  }
  key.resize(terminatedSize - 1);
  return key;
}

bool sameCollation(const Collator* a, const Collator* b) {
  return a == b || (a != nullptr && b != nullptr && a->spec().bytes() == b->spec().bytes());
}

}  // namespace mayfly
