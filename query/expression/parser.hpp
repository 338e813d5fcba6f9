// ExpressionParser turns BSON into expression trees, and folds constants as it goes. As on mongod, an error in a
// constant part therefore comes even if there is no row to evaluate. Belongs to the context it parses for.
#pragma once

#include <vector>

#include "query/expression/operator.hpp"

namespace mayfly {

using Expressions = std::vector<ExpressionPtr>;

template <typename Prepared>
class PreparedCall;

class ExpressionParser {
 public:
  explicit ExpressionParser(QueryContext& context) : context_(context) {}

  QueryContext& context() const { return context_; }

  // Null for a missing `spec`, which is an argument that was not given.
  ExpressionPtr parse(Value spec);
  // Checks a branch that will never run, without evaluating any of it.
  void checkOnly(Value spec);
  bool folds() const { return folds_; }
  // An array of arguments, or one on its own.
  Expressions parseList(Value spec);
  Expressions parseList(std::string_view owner, Arity arity, Value spec);
  Expressions parseEach(std::initializer_list<Value> specs);
  Expressions parseNamed(std::string_view owner, const NamedArguments& syntax, Value spec);

  // Applies the row's function; a constant if all the arguments are.
  ExpressionPtr call(const Operator& row, Expressions arguments);
  template <typename Prepared>
  ExpressionPtr call(const Operator& row, Expressions arguments, typename PreparedCall<Prepared>::Function function,
                     Prepared prepared);
  // The constant that `expression` gives if all of `inputs` are constant; else `expression` itself.
  ExpressionPtr fold(ExpressionPtr expression, std::span<const ExpressionPtr> inputs);

  // Whether anything parsed so far reads the row.
  bool readsRow() const { return readsRow_; }
  void noteRowRead() { readsRow_ = true; }

 private:
  ExpressionPtr parseObject(DocView spec);
  ExpressionPtr parseOperator(const Field& spec);
  Expressions regroup(const Operator& row, Expressions arguments);

  QueryContext& context_;
  bool folds_ = true;
  bool readsRow_ = false;
};

// `value` must outlive the tree.
ExpressionPtr makeConstant(Value value);
// Applies the row's function on every evaluation.
ExpressionPtr makeCall(const Operator& row, Expressions arguments);
// A call whose function also gets something that was worked out during parsing.
template <typename Prepared>
class PreparedCall final : public Expression {
 public:
  using Function = Value (*)(const OperatorCall&, const Prepared&);

  PreparedCall(std::string_view name, Function function, Prepared prepared, Expressions arguments)
      : name_(name), function_(function), prepared_(std::move(prepared)), arguments_(std::move(arguments)) {}
  Value evaluate(const Frame& frame) const override {
    return function_(OperatorCall(name_, arguments_, frame), prepared_);
  }
  const Expressions& arguments() const { return arguments_; }

 private:
  std::string_view name_;
  Function function_;
  Prepared prepared_;
  Expressions arguments_;
};

template <typename Prepared>
ExpressionPtr ExpressionParser::call(const Operator& row, Expressions arguments,
                                     typename PreparedCall<Prepared>::Function function, Prepared prepared) {
  auto node = std::make_unique<PreparedCall<Prepared>>(row.name, function, std::move(prepared), std::move(arguments));
  const Expressions& inputs = node->arguments();
  return fold(std::move(node), inputs);
}

// "$path", "$$variable" or "$$variable.path".
ExpressionPtr parseReference(std::string_view spec, ExpressionParser& parser);

inline bool isReference(Value spec) { return spec.isString() && spec.asString().starts_with('$'); }
// Whether it is written as {$name: ...}.
inline bool isOperatorObject(Value spec) { return spec.isObject() && spec.asDocument().first().name.starts_with('$'); }

}  // namespace mayfly
