// `allOf`, `anyOf`, `oneOf` and `not`.
#include <algorithm>

#include "core/error.hpp"
#include "query/match/schema/keywords.hpp"

namespace mayfly {
namespace {

class Combination final : public SchemaRule {
 public:
  explicit Combination(const Keyword& keyword) : SchemaRule(keyword) {
    for (const Value spec : keyword.expect(Type::Array).asArray())
      schemas_.emplace_back(spec, keyword.context, keyword.isAtRoot);
    if (schemas_.empty()) fail(ErrorCode::BadValue, "$jsonSchema keyword '{}' cannot be empty", keyword.name);
  }

  bool holds(Value value, Operation& operation) const override {
    const auto accepts = [&](const JsonSchema& schema) { return schema.accepts(value, operation); };
    if (name() == "allOf") return std::all_of(schemas_.begin(), schemas_.end(), accepts);
    if (name() == "anyOf") return std::any_of(schemas_.begin(), schemas_.end(), accepts);
    return std::count_if(schemas_.begin(), schemas_.end(), accepts) == 1;
  }

  void explain(Value value, Operation& operation, Builder& out) const override {
    std::vector<int32_t> accepting;
    std::vector<int32_t> refusing;
    for (int32_t index = 0; index < std::ssize(schemas_); ++index) {
      (schemas_[index].accepts(value, operation) ? accepting : refusing).push_back(index);
    }
    if (name() == "oneOf" && !accepting.empty()) {
      out.add("reason", "more than one subschema matched");
      out.addArrayOf("matchingSchemaIndexes", accepting);
      return;
    }
    out.addArray("schemasNotSatisfied", [&] {
      for (const int32_t index : refusing) {
        out.pushObject([&] {
          out.add("index", index);
          schemas_[index].addAnnotations(out);
          schemas_[index].addBrokenRules("details", value, operation, out);
        });
      }
    });
  }

 private:
  std::vector<JsonSchema> schemas_;
};

class Exclusion final : public SchemaRule {
 public:
  explicit Exclusion(const Keyword& keyword)
      : SchemaRule(keyword), schema_(keyword.operand, keyword.context, keyword.isAtRoot) {}

  bool holds(Value value, Operation& operation) const override { return !schema_.accepts(value, operation); }
  void explain(Value /*value*/, Operation& /*operation*/, Builder& out) const override {
    out.add("reason", "child expression matched");
  }

 private:
  JsonSchema schema_;
};

}  // namespace

SchemaRulePtr parseCombination(const Keyword& keyword) { return std::make_unique<Combination>(keyword); }

SchemaRulePtr parseNotKeyword(const Keyword& keyword) { return std::make_unique<Exclusion>(keyword); }

}  // namespace mayfly
