// `enum` and `uniqueItems`, to which two objects are equal whatever the order of their fields.
#include <algorithm>

#include "core/error.hpp"
#include "core/text.hpp"
#include "query/expression/value_set.hpp"
#include "query/match/schema/keywords.hpp"

namespace mayfly {
namespace {

void addSorted(Value container, Operation& operation, Builder& out) {
  std::vector<Field> fields;
  for (const Field& field : container.asDocument()) fields.push_back(field);
  operation.tick(std::ssize(fields));
  if (container.isObject()) {
    std::stable_sort(fields.begin(), fields.end(), [](const Field& a, const Field& b) { return a.name < b.name; });
  }
  for (const Field& field : fields) {
    const auto addNested = [&] { addSorted(field.value, operation, out); };
    if (field.value.isObject()) {
      out.addObject(field.name, addNested);
    } else if (field.value.isArray()) {
      out.addArray(field.name, addNested);
    } else {
      out.add(field.name, field.value);
    }
  }
}

class UnorderedValues {
 public:
  // False if an equal value is there already.
  bool insert(Value value, Operation& operation) { return values_.insert(normalized(value, arena_, operation)).isNew; }
  bool contains(Value value, Operation& operation) const {
    Arena scratch;
    return values_.contains(normalized(value, scratch, operation));
  }

 private:
  static Value normalized(Value value, Arena& arena, Operation& operation) {
    operation.tick();
    if (!value.isContainer()) return value;
    Builder sorted;
    addSorted(value, operation, sorted);
    return {value.type(), arena.copy(sorted.finish()).bytes()};
  }

  Arena arena_;
  ValueSet values_;
};

class Enumeration final : public SchemaRule {
 public:
  explicit Enumeration(const Keyword& keyword) : SchemaRule(keyword) {
    const ArrayView values = keyword.expect(Type::Array).asArray();
    if (values.empty()) fail(ErrorCode::FailedToParse, "$jsonSchema keyword 'enum' cannot be empty");
    for (const Value value : values) {
      if (!allowed_.insert(value, *keyword.context.operation)) {
        fail(ErrorCode::FailedToParse, "$jsonSchema keyword 'enum' lists {} twice", describe(value));
      }
    }
  }

  bool holds(Value value, Operation& operation) const override { return allowed_.contains(value, operation); }
  void explain(Value value, Operation& /*operation*/, Builder& out) const override {
    addReason("value was not found in enum", value, out);
  }

 private:
  UnorderedValues allowed_;
};

class UniqueItems final : public SchemaRule {
 public:
  using SchemaRule::SchemaRule;

  bool holds(Value value, Operation& operation) const override { return firstRepeat(value, operation).isMissing(); }
  void explain(Value value, Operation& operation, Builder& out) const override {
    addReason("found a duplicate item", value, out);
    out.add("duplicatedValue", firstRepeat(value, operation));
  }

 private:
  static Value firstRepeat(Value array, Operation& operation) {
    UnorderedValues seen;
    for (const Value item : array.asArray()) {
      if (!seen.insert(item, operation)) return item;
    }
    return {};
  }
};

}  // namespace

SchemaRulePtr parseEnum(const Keyword& keyword) { return std::make_unique<Enumeration>(keyword); }

SchemaRulePtr parseUniqueItems(const Keyword& keyword) {
  return keyword.expect(Type::Bool).asBool() ? std::make_unique<UniqueItems>(keyword) : nullptr;
}

}  // namespace mayfly
