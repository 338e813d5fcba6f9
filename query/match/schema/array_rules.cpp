// `items` and `additionalItems`.
#include "query/match/schema/keywords.hpp"

namespace mayfly {
namespace {

// One schema for every item from a position on.
class ItemsFrom final : public SchemaRule {
 public:
  ItemsFrom(const Keyword& keyword, size_t start, std::string_view reason)
      : SchemaRule(keyword), schema_(keyword.operand, keyword.context), start_(start), reason_(reason) {}

  bool holds(Value value, Operation& operation) const override { return !firstRefused(value, operation); }
  void explain(Value value, Operation& operation, Builder& out) const override {
    const size_t position = *firstRefused(value, operation);
    schema_.addAnnotations(out);
    out.add({{"reason", reason_}, {"itemIndex", static_cast<int32_t>(position)}});
    schema_.addBrokenRules("details", value.asArray().at(position), operation, out);
  }

 private:
  std::optional<size_t> firstRefused(Value array, Operation& operation) const {
    size_t position = 0;
    for (const Value item : array.asArray()) {
      if (position >= start_ && !schema_.accepts(item, operation)) return position;
      ++position;
    }
    return std::nullopt;
  }

  JsonSchema schema_;
  size_t start_;
  std::string_view reason_;
};

// A schema for each of the first positions.
class Tuple final : public SchemaRule {
 public:
  explicit Tuple(const Keyword& keyword) : SchemaRule(keyword) {
    for (const Value spec : keyword.operand.asArray()) schemas_.emplace_back(spec, keyword.context);
  }

  bool holds(Value value, Operation& operation) const override {
    bool accepted = true;
    forEachRefused(value, operation, [&](size_t, Value) { accepted = false; });
    return accepted;
  }
  void explain(Value value, Operation& operation, Builder& out) const override {
    out.addArray("details", [&] {
      forEachRefused(value, operation, [&](size_t position, Value item) {
        out.pushObject([&] {
          out.add("itemIndex", static_cast<int64_t>(position));
          schemas_[position].addBrokenRules("details", item, operation, out);
        });
      });
    });
  }

 private:
  template <typename Visit>
  void forEachRefused(Value array, Operation& operation, Visit visit) const {
    auto item = array.asArray().begin();
    for (size_t position = 0; position < schemas_.size() && item != ArrayView::end(); ++position, ++item) {
      if (!schemas_[position].accepts(*item, operation)) visit(position, *item);
    }
  }

  std::vector<JsonSchema> schemas_;
};

class NoFurtherItems final : public SchemaRule {
 public:
  NoFurtherItems(const Keyword& keyword, size_t allowed) : SchemaRule(keyword), allowed_(allowed) {}

  bool holds(Value value, Operation& /*operation*/) const override { return value.asArray().at(allowed_).isMissing(); }
  void explain(Value value, Operation& /*operation*/, Builder& out) const override {
    addReason("found additional items", {}, out);
    out.addArray("additionalItems", [&] {
      size_t position = 0;
      for (const Value item : value.asArray()) {
        if (position++ >= allowed_) out.push(item);
      }
    });
  }

 private:
  size_t allowed_;
};

}  // namespace

SchemaRulePtr parseItems(const Keyword& keyword) {
  if (keyword.operand.isArray()) return std::make_unique<Tuple>(keyword);
  return std::make_unique<ItemsFrom>(keyword, 0, "At least one item did not match the sub-schema");
}

SchemaRulePtr parseAdditionalItems(const Keyword& keyword) {
  const Value items = keyword.siblings["items"];
  const size_t listed = items.isArray() ? items.asArray().count() : 0;
  SchemaRulePtr rule;
  if (!keyword.operand.is(Type::Bool)) {
    rule = std::make_unique<ItemsFrom>(keyword, listed, "At least one additional item did not match the sub-schema");
  } else if (!keyword.operand.asBool()) {
    rule = std::make_unique<NoFurtherItems>(keyword, listed);
  }
  // Without a list of schemas in `items`, no item is additional.
  return items.isArray() ? std::move(rule) : nullptr;
}

}  // namespace mayfly
