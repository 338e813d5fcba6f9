#include "query/catalog/key_pattern.hpp"

#include <set>

#include "core/error.hpp"
#include "core/field_path.hpp"
#include "core/text.hpp"

namespace mayfly {
namespace {

constexpr size_t kMostKeyFields = 32;
constexpr size_t kLongestKeyBytes = 2048;

bool isWildcard(std::string_view path) { return path == "$**" || path.ends_with(".$**"); }

IndexKind kindOfField(const Field& field) {
  const Value kind = field.value;
  if (kind.isNumber() && !kind.isNan() && kind.isTruthy())
    return isWildcard(field.name) ? IndexKind::Wildcard : IndexKind::Ordered;
  const std::string_view name = kind.isString() ? kind.asString() : "";
  if (name == "hashed") return IndexKind::Hashed;
  if (name == "text") return IndexKind::Text;
  if (name == "2d") return IndexKind::Flat;
  if (name == "2dsphere") return IndexKind::Spherical;
  if (name == "2dsphere_bucket") failUnsupported("time series");
  if (name == "wildcard" && !isWildcard(field.name))
    fail(ErrorCode{7246202}, "a wildcard index needs a path that ends in $**");
  fail(ErrorCode::CannotCreateIndex,
       "Values in an index key must be numbers other than 0, or name an index type, not {}", describe(kind));
}

void checkPath(std::string_view path, IndexKind kind) {
  if (kind == IndexKind::Text && path == "$**") return;
  if (kind != IndexKind::Text && path == "_fts")
    fail(ErrorCode::CannotCreateIndex, "Index key contains an illegal field name: '_fts'");
  for (std::optional rest = path; rest && !(kind == IndexKind::Wildcard && rest == "$**");
       rest = PathStep(*rest).rest) {
    const std::string_view name = PathStep(*rest).name;
    const bool isDbRefField = rest->size() < path.size() && (name == "$id" || name == "$ref" || name == "$db");
    if (name.empty() || (name.front() == '$' && !isDbRefField))
      fail(ErrorCode::CannotCreateIndex, "Index key contains an illegal field name: '{}'", name);
  }
}

}  // namespace

IndexKind kindOfKey(DocView key) {
  if (key.empty()) fail(ErrorCode::CannotCreateIndex, "Index keys cannot be empty.");
  if (key.size() > kLongestKeyBytes) fail(ErrorCode::CannotCreateIndex, "Index key pattern too large.");
  IndexKind kind = IndexKind::Ordered;
  std::set<std::string_view> paths;
  for (const Field& field : key) {
    const IndexKind own = kindOfField(field);
    checkPath(field.name, own);
    if (!paths.insert(field.name).second)
      fail(ErrorCode::BadValue, "The field '{}' appears multiple times in the index key pattern", field.name);
    if (own == IndexKind::Ordered) continue;
    if (kind != IndexKind::Ordered && kind != own)
      fail(ErrorCode::CannotCreateIndex, "Can't use more than one index plugin for a single index.");
    if (kind == IndexKind::Hashed) fail(ErrorCode{31303}, "At most one field of an index can be hashed");
    if (kind == IndexKind::Wildcard) fail(ErrorCode{7246201}, "At most one field of an index can be a wildcard");
    kind = own;
  }
  return kind;
}

std::vector<IndexField> fieldsOfKey(DocView key) {
  using Holds = IndexField::Holds;
  if (key.count() > kMostKeyFields) fail(ErrorCode{13103}, "too many compound keys");
  std::vector<IndexField> fields;
  for (const Field& field : key) {
    const IndexKind kind = kindOfField(field);
    const bool followsTerm = !fields.empty() && fields.back().path == "_fts";
    if (kind == IndexKind::Wildcard) fields.push_back({"$_path", false, Holds::Label});
    IndexField& added =
        fields.emplace_back(IndexField{field.name, field.value.isNumber() && field.value.toDouble() < 0});
    if (kind == IndexKind::Text || followsTerm) added.holds = Holds::Label;
    if (kind == IndexKind::Hashed) added.holds = Holds::Hash;
    if (kind == IndexKind::Flat || kind == IndexKind::Spherical) added.holds = Holds::Cell;
  }
  return fields;
}

}  // namespace mayfly
