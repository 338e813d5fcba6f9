#include "query/plan/covering.hpp"

#include "core/field_path.hpp"
#include "core/key_encoding.hpp"
#include "query/catalog/wildcard_index.hpp"
#include "query/plan/index_scan.hpp"

namespace mayfly {
namespace {

using Kind = PredicateKind;

bool isReadable(const IndexAccess& access, size_t field) {
  const bool isUnboundWildcard = access.pathOf(field).ends_with("$**");
  return access.definition->fields[field].holds == IndexField::Holds::Value && !isUnboundWildcard &&
         access.arraysOf(field) == 0;
}

bool holdsPath(const IndexAccess& access, std::string_view path) {
  bool found = false;
  for (size_t field = 0; field < access.bounds.size(); ++field) {
    const std::string_view own = access.pathOf(field);
    if (own == path) found = isReadable(access, field);
    // One document cannot have both.
    if (own != path && (isPathPrefix(own, path) || isPathPrefix(path, own))) return false;
  }
  return found;
}

bool asksForRecord(Value operand) { return operand.is(Type::Null) || operand.isArray(); }

// Conditions that can tell null from a missing field need the record. So, as on mongod, does one that asks for null.
bool coversFilter(const IndexAccess& access, const Predicate& filter, bool isNegated) {
  const Kind kind = filter.kind();
  if (kind == Kind::And || kind == Kind::Or || kind == Kind::Not) {
    return std::all_of(filter.children().begin(), filter.children().end(), [&](const PredicatePtr& child) {
      return coversFilter(access, *child, isNegated || kind == Kind::Not);
    });
  }
  if (kind == Kind::In && !isNegated) {
    for (const Value member : filter.operand().asArray()) {
      if (asksForRecord(member)) return false;
    }
  }
  const bool comparesValues = (kind >= Kind::Equal && kind <= Kind::Regex) || kind == Kind::Modulo;
  return comparesValues &&
         (kind == Kind::In || kind == Kind::Modulo || isNegated || !asksForRecord(filter.operand())) &&
         holdsPath(access, filter.path());
}

// Adds dotted paths as nested objects, each where its first path stands.
void addNested(Builder& out, std::span<const Field> fields) {
  for (auto field = fields.begin(); field != fields.end(); ++field) {
    const PathStep step(field->name);
    const auto isSibling = [&](const Field& other) { return PathStep(other.name).name == step.name; };
    if (std::any_of(fields.begin(), field, isSibling)) continue;
    if (!step.rest) {
      out.add(step.name, field->value);
      continue;
    }
    std::vector<Field> inner;
    for (const Field& other : fields) {
      if (const auto rest = PathStep(other.name).rest; rest && isSibling(other)) inner.push_back({*rest, other.value});
    }
    out.addObject(step.name, [&] { addNested(out, inner); });
  }
}

class CoveredScan final : public PlanNode {
 public:
  CoveredScan(PlanState& plan, IndexAccess access, const Predicate* filter)
      : PlanNode("PROJECTION_COVERED", plan, makeIndexScan(plan, access)),
        access_(std::move(access)),
        filter_(filter),
        readable_(readableFields()) {}

  bool produce(Hit& hit) override {
    while (input().next(hit)) {
      if (access_.index == nullptr) {
        access_.index = &currentIndex(plan(), *access_.definition);
        if (readableFields() != readable_) readable_ = 0;
      }
      // An array has been written since the scan began.
      current_ = readable_ == 0 ? fetch(hit) : documentOf(hit);
      hit.document = &current_;
      MatchState state{plan().query};
      if (filter_ == nullptr || filter_->matches(current_.view(), state)) return true;
    }
    return false;
  }

  void suspend() override {
    PlanNode::suspend();
    access_.index = nullptr;
  }

  void describe(Builder& out, bool /*withCounts*/) const override { describeFilter(out, filter_); }

 private:
  uint64_t readableFields() const {
    uint64_t fields = 0;
    for (size_t field = 0; field < access_.bounds.size(); ++field)
      fields |= uint64_t{isReadable(access_, field)} << field;
    return fields;
  }

  const Document& fetch(const Hit& hit) const {
    ++plan().docsExamined;
    return *plan().collection->records().find(hit.record);
  }

  // Equal numbers have equal keys, so where a field has held several types of them, the record has to be asked.
  Document documentOf(const Hit& hit) {
    scratch_.clear();
    fields_.clear();
    const Document* record = nullptr;
    std::string_view rest = hit.key;
    for (size_t field = 0; field < access_.bounds.size(); ++field) {
      const bool descending = access_.definition->fields[field].descending;
      const std::string_view part = rest.substr(0, encodedKeyLength(rest, descending));
      rest.remove_prefix(part.size());
      if ((readable_ >> field & 1) == 0) continue;
      const auto numberType = access_.index->numberType(field);
      Value value = numberType ? decodeKey(part, descending, *numberType, scratch_) : Value();
      if (value.isMissing()) {
        if (record == nullptr) record = &fetch(hit);
        value = valueAtPath(record->view(), access_.pathOf(field));
      }
      fields_.push_back({access_.pathOf(field), nullIfMissing(value)});
    }
    Builder out;
    addNested(out, fields_);
    return Document(out.finish());
  }

  IndexAccess access_;
  const Predicate* filter_;
  uint64_t readable_;
  Arena scratch_;
  std::vector<Field> fields_;
  Document current_;
};

}  // namespace

std::optional<std::vector<std::string_view>> pathsKeptBy(DocView projection) {
  std::vector<std::string_view> paths;
  for (const auto& [path, value] : projection) {
    if (!value.isBoolOrNumber()) return std::nullopt;
    if (value.isTruthy()) paths.push_back(path);
    if (!value.isTruthy() && path != "_id") return std::nullopt;
  }
  if (paths.empty()) return std::nullopt;
  if (!projection.has("_id")) paths.emplace_back("_id");
  return paths;
}

bool coversQuery(const IndexAccess& access, const QueryRequest& request) {
  const IndexDefinition& index = *access.definition;
  if (!request.neededPaths || index.collator || index.kind > IndexKind::Wildcard) return false;
  if (index.kind == IndexKind::Wildcard && !access.wildcardPath.empty() &&
      !isOnePoint(access.bounds[WildcardIndex::of(index).pathField()]))
    return false;
  const auto& sort = request.sort.parts();
  return std::all_of(request.neededPaths->begin(), request.neededPaths->end(),
                     [&](std::string_view path) { return holdsPath(access, path); }) &&
         std::all_of(sort.begin(), sort.end(),
                     [&](const SortPattern::Part& part) {
                       return part.source == SortPattern::Source::Path && holdsPath(access, part.path);
                     }) &&
         (request.filter == nullptr || coversFilter(access, *request.filter, false));
}

PlanNode::Ptr makeCoveredScan(PlanState& plan, IndexAccess access, const Predicate* filter) {
  return std::make_unique<CoveredScan>(plan, std::move(access), filter);
}

}  // namespace mayfly
