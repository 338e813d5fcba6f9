// Boolean and conditional operators: those that may leave arguments unevaluated.

#include "core/text.hpp"
#include "query/expression/operators/families.hpp"
#include "query/expression/parser.hpp"

namespace mayfly {
namespace {

// $and is decided by the first false argument, and $or by the first true one.
template <bool Decisive>
Value connective(const OperatorCall& call) {
  for (size_t at = 0; at < call.size(); ++at) {
    if (call.evaluate(at).isTruthy() == Decisive) return Decisive;
  }
  return !Decisive;
}

// A decisive constant wins wherever it stands, so the arguments before it cannot fail.
template <bool Decisive>
ExpressionPtr parseConnective(const Operator& row, Value spec, ExpressionParser& parser) {
  Expressions arguments = parser.parseList(spec);
  for (const ExpressionPtr& argument : arguments) {
    const auto value = argument->constant();
    if (value && value->isTruthy() == Decisive) return makeConstant(Decisive);
  }
  return parser.call(row, std::move(arguments));
}

Value negation(const OperatorCall& call) { return !call.evaluate(0).isTruthy(); }

Value conditional(const OperatorCall& call) { return call.evaluate(call.evaluate(0).isTruthy() ? 1 : 2); }

ExpressionPtr parseConditional(const Operator& row, Value spec, ExpressionParser& parser) {
  static constexpr NamedArguments kSyntax{
      ErrorCode{16020},
      ErrorCode{17083},
      {{"if", ErrorCode{17080}}, {"then", ErrorCode{17081}}, {"else", ErrorCode{17082}}}};
  if (spec.isObject()) return parser.call(row, parser.parseNamed(row.name, kSyntax, spec));
  return parser.call(row, parser.parseList(row.name, exactly(3), spec));
}

Value ifNull(const OperatorCall& call) {
  for (size_t at = 0; at + 1 < call.size(); ++at) {
    if (const Value value = call.evaluate(at); !value.isNullish()) return value;
  }
  return call.evaluate(call.size() - 1);
}

// The arguments are each branch's case and result, then the default.
Value chooseBranch(const OperatorCall& call) {
  const size_t fallback = call.size() - 1;
  for (size_t at = 0; at < fallback; at += 2) {
    if (call.evaluate(at).isTruthy()) return call.evaluate(at + 1);
  }
  if (!call.has(fallback)) call.fail(ErrorCode{40066}, "found no matching branch, and has no default");
  return call.evaluate(fallback);
}

ExpressionPtr parseSwitch(const Operator& row, Value spec, ExpressionParser& parser) {
  static constexpr NamedArguments kSyntax{
      ErrorCode{40060}, ErrorCode{40067}, {{"branches", ErrorCode{40068}}, {"default"}}};
  static constexpr NamedArguments kBranch{
      ErrorCode{40062}, ErrorCode{40063}, {{"case", ErrorCode{40064}}, {"then", ErrorCode{40065}}}};
  const auto written = kSyntax.read(row.name, spec);
  const Value branches = written[0];
  if (!branches.isArray()) fail(ErrorCode{40061}, "$switch takes an array of branches, not {}", describe(branches));
  if (branches.asArray().empty()) fail(ErrorCode{40068}, "$switch requires at least one branch");

  Expressions arguments;
  bool isDecided = false;
  for (const Value branch : branches.asArray()) {
    const auto parts = kBranch.read("a branch of $switch", branch);
    if (isDecided) {
      parser.checkOnly(parts[0]);
      parser.checkOnly(parts[1]);
      continue;
    }
    ExpressionPtr condition = parser.parse(parts[0]);
    const auto known = condition->constant();
    if (known && !known->isTruthy()) {
      parser.checkOnly(parts[1]);
      continue;
    }
    isDecided = known.has_value();
    arguments.push_back(std::move(condition));
    arguments.push_back(parser.parse(parts[1]));
  }
  arguments.push_back(parser.parse(written[1]));
  if (arguments.size() == 1 && !arguments.front() && parser.folds()) {
    fail(ErrorCode{40069}, "every case of $switch is false, and it has no default");
  }
  return parser.call(row, std::move(arguments));
}

constexpr Operator kOperators[] = {
    {"$and", parseConnective<false>, connective<false>}, {"$cond", parseConditional, conditional},
    {"$ifNull", atLeast(2, ErrorCode{1257300}), ifNull}, {"$not", exactly(1), negation},
    {"$or", parseConnective<true>, connective<true>},    {"$switch", parseSwitch, chooseBranch},
};

}  // namespace

const OperatorFamily kLogicOperators{"Boolean and conditional", kOperators};

}  // namespace mayfly
