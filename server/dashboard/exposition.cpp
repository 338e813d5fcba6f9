#include "server/dashboard/exposition.hpp"

#include <fmt/core.h>

#include "server/logging/line.hpp"

namespace mayfly {

void Exposition::begin(std::string_view name, std::string_view help, std::string_view type) {
  family_ = fmt::format("mayfly_{}", name);
  if (type.empty()) type = name.ends_with("_total") ? "counter" : "gauge";
  text_ += fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", family_, help, type);
}

void Exposition::add(const Labels& labels, double value, std::string_view suffix) {
  text_.append(family_).append(suffix);
  for (const auto& label : labels) {
    text_ += fmt::format("{}{}=\"", &label == labels.data() ? '{' : ',', label.first);
    for (const char c : label.second) {
      if (c == '"' || c == '\\' || c == '\n') text_ += '\\';
      text_ += c == '\n' ? 'n' : c;
    }
    text_ += '"';
  }
  text_ += fmt::format("{} {}\n", labels.empty() ? "" : "}", value);
}

void Exposition::add(std::string_view name, std::string_view help, double value) {
  begin(name, help);
  add({}, value);
}

std::string Exposition::labelOf(std::string_view text) {
  constexpr size_t kLongestLabel = 128;
  return asValidUtf8(text.substr(0, kLongestLabel));
}

}  // namespace mayfly
