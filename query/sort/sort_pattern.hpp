// A parsed sort specification, and the keys that documents sort by. Immutable once parsed.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "query/context.hpp"
#include "query/row.hpp"

namespace mayfly {

class Expression;

class SortPattern {
 public:
  enum class Source : uint8_t { Path, TextScore, RandomValue, Distance };
  struct Part {
    std::string_view path;
    bool descending = false;
    Source source = Source::Path;
    // If set, it gives the value in place of the path.
    std::shared_ptr<const Expression> expression;
    // Whether a number in the path can be a position in an array.
    bool followsPositions = true;
  };

  // No order.
  SortPattern() = default;
  // `$natural` is the caller's business.
  explicit SortPattern(DocView spec);
  // For $top and $bottom. One of mongod's engines follows each path as the expression "$path" does, and the other as a
  // sort does, but with no positions in arrays.
  static SortPattern byExpressions(DocView spec, QueryContext& context);
  static SortPattern withoutPositions(DocView spec);

  bool empty() const { return parts_.empty(); }
  const std::vector<Part>& parts() const { return parts_; }
  DocView spec() const { return spec_; }
  // Throws if it sorts by metadata that the query does not provide.
  void checkMetadata(const QueryContext& context) const;
  // Appends bytes that order with memcmp. An array sorts by its lowest element, or its highest when descending.
  void appendSortKey(std::string& out, Row row, QueryContext& context) const;
  // The values behind those bytes, as {$meta: "sortKey"} shows them. The array lives in `arena`.
  Value sortKeyValues(Row row, QueryContext& context, Arena& arena) const;

 private:
  DocView spec_;
  std::vector<Part> parts_;
};

}  // namespace mayfly
