// A database and collection name, kept as "db.collection". A plain value.
#pragma once

#include <string>
#include <string_view>

namespace mayfly {

class Namespace {
 public:
  Namespace() = default;
  // Checks nothing. An empty collection stands for the database as a whole.
  Namespace(std::string_view database, std::string_view collection);
  // Both throw InvalidNamespace.
  static Namespace checked(std::string_view database, std::string_view collection);
  static Namespace parse(std::string_view dotted);

  const std::string& text() const { return text_; }
  std::string_view database() const { return std::string_view(text_).substr(0, dot_); }
  std::string_view collection() const { return text_.empty() ? "" : std::string_view(text_).substr(dot_ + 1); }
  bool isSystem() const { return collection().starts_with("system."); }
  // admin, config or local.
  bool isInInternalDatabase() const;
  bool operator==(const Namespace& other) const { return text_ == other.text_; }

 private:
  std::string text_;
  size_t dot_ = 0;
};

// Throws InvalidNamespace.
void checkDatabaseName(std::string_view name);

}  // namespace mayfly
