#include "query/expression/names.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "core/field_path.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"

namespace mayfly {
namespace {

// The fields of a DBRef, and those that the server itself puts into documents.
constexpr std::string_view kDollarNames[] = {"$id", "$ref", "$db", "$sortKey", "$recordId"};

}  // namespace

void checkFieldName(std::string_view name) {
  if (name.empty()) fail(ErrorCode{15998}, "a field name may not be empty");
  if (isOperatorName(name) && std::count(std::begin(kDollarNames), std::end(kDollarNames), name) == 0) {
    fail(ErrorCode{16410}, "the field name {} may not start with '$'; consider $getField or $setField", describe(name));
  }
  if (hasNul(name)) fail(ErrorCode{16411}, "a field name may not contain a null byte");
  if (name.find('.') != std::string_view::npos) {
    fail(ErrorCode{16412}, "the field name {} may not contain '.'; consider $getField or $setField", describe(name));
  }
}

void checkFieldPath(std::string_view path) {
  if (path.empty()) fail(ErrorCode{40352}, "a field path may not be empty");
  if (path.ends_with('.')) fail(ErrorCode{40353}, "the field path {} may not end with '.'", describe(path));
  if (countPathParts(path) > kMaxNesting) fail(ErrorCode::Overflow, "a field path has at most {} parts", kMaxNesting);
  for (std::optional<std::string_view> rest = path; rest;) {
    const PathStep step(*rest);
    checkFieldName(step.name);
    rest = step.rest;
  }
}

}  // namespace mayfly
