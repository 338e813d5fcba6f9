// YAML as a flat list of dotted keys, on yaml-cpp. Pure functions.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace mayfly {

inline constexpr size_t kLargestYaml = size_t{256} * 1024;

struct YamlEntry {
  // With the keys above it, such as "net.tls.mode".
  std::string key;
  int line = 0;
  // One text, or a list's items. Neither a list nor any text for a key without a value.
  std::vector<std::string> words;
  bool isList = false;
};

// Throws SettingsError, whose message begins "name:line" and quotes nothing from the text.
std::vector<YamlEntry> flattenYaml(const std::string& text, std::string_view name);

}  // namespace mayfly
