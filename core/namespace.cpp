#include "core/namespace.hpp"

#include "core/error.hpp"

namespace mayfly {
namespace {

constexpr size_t kLongestDatabaseName = 63;

}  // namespace

Namespace::Namespace(std::string_view database, std::string_view collection) : dot_(database.size()) {
  text_.reserve(database.size() + 1 + collection.size());
  text_.append(database).append(1, '.').append(collection);
}

Namespace Namespace::checked(std::string_view database, std::string_view collection) {
  checkDatabaseName(database);
  if (collection.find('\0') != std::string_view::npos)
    fail(ErrorCode::InvalidNamespace, "namespaces cannot have embedded null characters");
  if (collection.empty() || collection.front() == '.') {
    fail(ErrorCode::InvalidNamespace, "Invalid namespace specified '{}.{}'", database, collection);
  }
  return {database, collection};
}

Namespace Namespace::parse(std::string_view dotted) {
  const size_t dot = dotted.find('.');
  return checked(dotted.substr(0, dot), dot == std::string_view::npos ? "" : dotted.substr(dot + 1));
}

bool Namespace::isInInternalDatabase() const {
  return database() == "admin" || database() == "config" || database() == "local";
}

void checkDatabaseName(std::string_view name) {
  bool valid = !name.empty() && name.size() <= kLongestDatabaseName;
  for (const char c : name) valid = valid && c != '/' && c != '\\' && c != '.' && c != ' ' && c != '"' && c != '\0';
  if (!valid) fail(ErrorCode::InvalidNamespace, "Invalid database name: '{}'", name);
}

}  // namespace mayfly
