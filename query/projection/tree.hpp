// ProjectionTree: the paths that a projection names, and what happens at each. `find`, $project, $set and $unset all
// run one. It writes the result in a single pass over the document. Belongs to one query.
#pragma once

#include <unordered_map>
#include <vector>

#include "core/builder.hpp"
#include "query/expression/expression.hpp"
#include "query/projection/projection.hpp"

namespace mayfly {

class ProjectionTree final : public Projection {
 public:
  enum class Action : uint8_t { Keep, Drop, Compute, Descend };
  enum class Collision : uint8_t { None, WithAncestor, WithSelfOrDescendant };

  explicit ProjectionTree(QueryContext& context) : context_(context) {}

  // `path` has passed checkFieldPath(). Only Compute has an expression. After a collision the tree is of no use.
  Collision add(std::string_view path, Action action, ExpressionPtr expression = nullptr);
  bool mentions(std::string_view topLevelName) { return root_.find(topLevelName) != nullptr; }
  // Whether the fields that no path names stay. If so, a computed field takes the place of the one it replaces;
  // if not, computed fields follow the kept ones.
  void keepOtherFields(bool keep) { keepsOthers_ = keep; }

  DocView apply(Row row) override;
  bool preserves(std::string_view path) override;
  void releaseResult() override;

 private:
  struct Node {
    Node* find(std::string_view childName);
    Node& addChild(std::string_view childName);

    std::string_view name;
    Action action = Action::Descend;
    // Whether it or anything below it is computed.
    bool computes = false;
    // Whether the object being projected had this field.
    bool written = false;
    ExpressionPtr expression;
    std::vector<Node> children;
    // Positions in `children`, once there are too many to search.
    std::unique_ptr<std::unordered_map<std::string_view, size_t>> index;
  };

  // `level` counts the objects and arrays around what is being written.
  void writeFields(Node& node, DocView input, const Frame& frame, int level);
  void writeField(Node& node, Value input, const Frame& frame, int level);
  void writeElements(Node& node, ArrayView input, const Frame& frame, int level);

  QueryContext& context_;
  Node root_;
  bool keepsOthers_ = true;
  Arena scratch_;
  Builder out_;
};

}  // namespace mayfly
