// The keywords that look at one value without descending into it: its type, magnitude, text or length.
#include <algorithm>

#include "core/compare.hpp"
#include "core/error.hpp"
#include "core/regex.hpp"
#include "query/costs.hpp"
#include "query/expression/utf8.hpp"
#include "query/match/schema/keywords.hpp"

namespace mayfly {
namespace {

class TypeRule final : public SchemaRule {
 public:
  explicit TypeRule(const Keyword& keyword) : SchemaRule(keyword), types_(parseTypeNames(keyword)) {}

  bool holds(Value value, Operation& /*operation*/) const override { return types_.contains(value.type()); }
  void explain(Value value, Operation& /*operation*/, Builder& out) const override {
    addReason("type did not match", value, out);
    out.add("consideredType", typeName(value.type()));
  }

 private:
  TypeSet types_;
};

class Bound final : public SchemaRule {
 public:
  explicit Bound(const Keyword& keyword)
      : SchemaRule(keyword),
        isLower_(keyword.name == "minimum"),
        exclusive_(keyword.siblings[exclusiveName()].isTruthy()) {}

  bool holds(Value value, Operation& /*operation*/) const override {
    if (value.isNan() != operand().isNan()) return false;
    const int order = compareValues(value, operand());
    return order == 0 ? !exclusive_ : (order > 0) == isLower_;
  }
  void explain(Value value, Operation& /*operation*/, Builder& out) const override {
    out.addObject("specifiedAs", {{name(), operand()}, {exclusiveName(), exclusive_ ? Value(true) : Value()}});
    out.add({{"reason", "comparison failed"}, {"consideredValue", value}});
  }

 private:
  std::string_view exclusiveName() const { return isLower_ ? "exclusiveMinimum" : "exclusiveMaximum"; }

  bool isLower_;
  bool exclusive_;
};

class MultipleOf final : public SchemaRule {
 public:
  explicit MultipleOf(const Keyword& keyword) : SchemaRule(keyword), divisor_(keyword.operand.toDecimal()) {}

  // In decimal, so that 0.3 is a multiple of 0.1.
  bool holds(Value value, Operation& /*operation*/) const override { return (value.toDecimal() % divisor_).isZero(); }
  void explain(Value value, Operation& /*operation*/, Builder& out) const override {
    addReason("considered value is not a multiple of the specified value", value, out);
  }

 private:
  Decimal divisor_;
};

class Pattern final : public SchemaRule {
 public:
  explicit Pattern(const Keyword& keyword)
      : SchemaRule(keyword), regex_(charged({keyword.operand.asString(), ""}, keyword.context)) {}

  bool holds(Value value, Operation& operation) const override {
    return regex_.matches(value.asString(), operation) && isValidUtf8(value.asString());
  }
  void explain(Value value, Operation& /*operation*/, Builder& out) const override {
    addReason("regular expression did not match", value, out);
  }

 private:
  Regex regex_;
};

class CountLimit final : public SchemaRule {
 public:
  explicit CountLimit(const Keyword& keyword)
      : SchemaRule(keyword), limit_(keyword.count()), isLower_(keyword.name.starts_with("min")) {}

  bool holds(Value value, Operation& /*operation*/) const override {
    return isLower_ ? countOf(value) >= limit_ : countOf(value) <= limit_;
  }
  void explain(Value value, Operation& /*operation*/, Builder& out) const override {
    const auto count = static_cast<int32_t>(countOf(value));
    if (value.isString()) {
      addReason("specified string length was not satisfied", value, out);
    } else if (value.isArray()) {
      addReason("array did not match specified length", value, out);
      out.add("numberOfItems", count);
    } else {
      addReason("specified number of properties was not satisfied", {}, out);
      out.add("numberOfProperties", count);
    }
  }

 private:
  static size_t countOf(Value value) {
    return value.isString() ? countCodePoints(value.asString()) : value.asDocument().count();
  }

  size_t limit_;
  bool isLower_;
};

void addTypeName(TypeSet& types, std::string_view keyword, std::string_view name) {
  if (name == "integer") fail(ErrorCode::FailedToParse, "$jsonSchema has no type 'integer': use bsonType 'int'");
  if (keyword == "bsonType") {
    types.addAlias(name);
    return;
  }
  constexpr std::string_view kJsonTypes[] = {"object", "array", "number", "boolean", "string", "null"};
  if (std::find(std::begin(kJsonTypes), std::end(kJsonTypes), name) == std::end(kJsonTypes)) {
    fail(ErrorCode::BadValue, "'{}' is not a JSON type", name);
  }
  types.addAlias(name == "boolean" ? "bool" : name);
}

void expectNumber(const Keyword& keyword) {
  if (!keyword.operand.isNumber())
    fail(ErrorCode::TypeMismatch, "$jsonSchema keyword '{}' must be a number", keyword.name);
}

}  // namespace

TypeSet parseTypeNames(const Keyword& keyword) {
  TypeSet types;
  if (keyword.operand.isArray()) {
    for (const std::string_view name : parseDistinctNames(keyword)) addTypeName(types, keyword.name, name);
  } else {
    addTypeName(types, keyword.name, keyword.expect(Type::String).asString());
  }
  return types;
}

SchemaRulePtr parseTypeKeyword(const Keyword& keyword) { return std::make_unique<TypeRule>(keyword); }

SchemaRulePtr parseBound(const Keyword& keyword) {
  expectNumber(keyword);
  return std::make_unique<Bound>(keyword);
}

SchemaRulePtr parseExclusiveBound(const Keyword& keyword) {
  const std::string_view bound = keyword.name == "exclusiveMinimum" ? "minimum" : "maximum";
  if (!keyword.siblings.has(bound)) {
    fail(ErrorCode::FailedToParse, "$jsonSchema keyword '{}' needs '{}' beside it", keyword.name, bound);
  }
  keyword.expect(Type::Bool);
  return nullptr;
}

SchemaRulePtr parseMultipleOf(const Keyword& keyword) {
  expectNumber(keyword);
  const Decimal divisor = keyword.operand.toDecimal();
  if (divisor.isNegative() || divisor.isZero()) fail(ErrorCode::FailedToParse, "'multipleOf' must be positive");
  if (divisor.isNan() || divisor.isInfinite()) fail(ErrorCode::BadValue, "'multipleOf' must be finite");
  return std::make_unique<MultipleOf>(keyword);
}

SchemaRulePtr parsePattern(const Keyword& keyword) {
  const std::string_view pattern = keyword.expect(Type::String).asString();
  // A whole document is never a string, so mongod does not compile the pattern.
  if (keyword.isAtRoot) return nullptr;
  if (pattern.find('\0') != std::string_view::npos) fail(ErrorCode::BadValue, "'pattern' cannot contain a null byte");
  return std::make_unique<Pattern>(keyword);
}

SchemaRulePtr parseCountLimit(const Keyword& keyword) { return std::make_unique<CountLimit>(keyword); }

}  // namespace mayfly
