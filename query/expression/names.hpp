// The rules for field names and dotted paths in expressions, projections, sorts and stages. Pure functions.
#pragma once

#include <string_view>

namespace mayfly {

// Both throw mongod's error for a bad one.
void checkFieldName(std::string_view name);
// A path that passes has at most kMaxNesting parts, so code may recurse along it.
void checkFieldPath(std::string_view path);

inline bool isOperatorName(std::string_view name) { return name.starts_with('$'); }
inline bool hasNul(std::string_view text) { return text.find('\0') != std::string_view::npos; }

}  // namespace mayfly
