// Join finds the rows of a foreign source that have given values at a path.
//
// It asks the planner for as long as that wastes less than one scan of the collection, which with a fitting index is
// for ever. After that it reads the source once into a hash table. So an equality join is never quadratic, unless the
// table would pass the query's memory limit. Belongs to one query, whose nested pipelines share it.
#pragma once

#include <span>
#include <unordered_map>

#include "core/document.hpp"
#include "core/namespace.hpp"
#include "query/context.hpp"
#include "query/row.hpp"

namespace mayfly {

class Join {
 public:
  enum class Equality : uint8_t {
    None,
    Filter,      // as {path: {$eq: key}}
    Expression,  // as {$eq: ["$path", key]}; rows that do not match may be found too
  };

  // `stages` give the same rows whenever they run.
  Join(Namespace ns, Document stages, std::string_view path, Equality equality);
  ~Join();

  // With Equality::None there are no keys, and every row is found. The result may view `context`.
  std::unique_ptr<RowSource> find(std::span<const Value> keys, QueryContext& context);

 private:
  class Search;
  class Table;

  bool hasWastedAScan(const QueryContext& context) const;

  Namespace ns_;
  Document stages_;
  std::string path_;
  Equality equality_;
  // Documents that searches have read in vain.
  int64_t wasted_ = 0;
  std::unique_ptr<Table> table_;
  bool isTooLarge_ = false;
};

// The joins of one query. A nested $lookup is parsed anew for each outer row, and finds its table again here.
class JoinTables {
 public:
  explicit JoinTables(Variables ofCommand) : ofCommand_(std::move(ofCommand)) {}
  static JoinTables& of(QueryContext& context);

  Join& get(const Namespace& ns, std::span<const Value> stages, std::string_view path, Join::Equality equality);
  // Whether a stage, as it is written, may give other rows another time: it draws lots, or reads a variable that an
  // enclosing $lookup sets.
  bool varies(Value spec, const Variables& visible) const;

 private:
  Variables ofCommand_;
  std::unordered_map<std::string, Join> joins_;
};

// The stage {$match: ...} for the rows that have one of `keys` at `path`.
Document matchStageFor(std::string_view path, std::span<const Value> keys);

}  // namespace mayfly
