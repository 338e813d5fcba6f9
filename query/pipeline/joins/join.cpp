#include "query/pipeline/joins/join.hpp"

#include <algorithm>

#include "query/expression/results.hpp"
#include "query/expression/value_set.hpp"
#include "query/match/path_walk.hpp"
#include "query/pipeline/joins/subquery.hpp"
#include "query/plan/plan.hpp"

namespace mayfly {
namespace {

// No filter finds just the rows in which an expression equals one of these.
bool hasNoFilter(Value key) { return key.isArray() || key.isMissing() || key.is(Type::Undefined); }

// Shares a stored document if it can, and adds the size of a copy to `bytes`. Null at the end.
Document nextDocument(Subquery& source, size_t& bytes) {
  if (source.pipeline().isAllPlanned()) {
    Hit hit;
    return source.pipeline().plan()->next(hit) ? *hit.document : Document();
  }
  Row row;
  if (!source.next(row)) return {};
  bytes += row.document.size();
  return Document(row.document);
}

}  // namespace

// One question to the planner.
class Join::Search final : public RowSource {
 public:
  Search(Join& join, Document filter, QueryContext& context)
      : join_(join), filter_(std::move(filter)), query_(context) {
    std::vector<Value> stages = elementsOf(ArrayView(join.stages_.view()));
    if (filter_) stages.push_back(filter_.value());
    query_.parse(stages, join.ns_, PipelineUse::Lookup).open();
  }

  bool next(Row& row) override {
    const Plan* plan = query_.pipeline().plan();
    const int64_t before = plan != nullptr ? plan->state().docsExamined : 0;
    const bool found = query_.next(row);
    if (plan != nullptr) join_.wasted_ += std::max<int64_t>(0, plan->state().docsExamined - before - (found ? 1 : 0));
    return found;
  }

 private:
  Join& join_;
  Document filter_;
  Subquery query_;
};

class Join::Table {
 public:
  explicit Table(const QueryContext& context) : keys_(context.collator.get()), holding_(context) {}

  // False if it would hold too much.
  bool fill(const Join& join, QueryContext& context) {
    Subquery source(context);
    source.parse(elementsOf(ArrayView(join.stages_.view())), join.ns_, PipelineUse::Lookup).open();
    const std::string reference = '$' + join.path_;
    const ExpressionPtr expression =
        join.equality_ == Equality::Expression ? parseExpression(reference, source.context()) : nullptr;
    const auto addKey = [&](Value key) {
      add(key.isMissing() && !expression ? Value::null() : key);
      return false;
    };
    while (Document document = nextDocument(source, bytes_)) {
      const DocView view = rows_.emplace_back(std::move(document)).view();
      context.operation->tick();
      if (expression) addKey(expression->evaluate({source.context(), madeKeys_, {view}}));
      if (join.equality_ == Equality::Filter)
        PathWalk(LeafArray::ElementsThenWhole, *context.operation, addKey).anyIn(view, join.path_);
      bytes_ += sizeof(Document);
      const size_t bytes = bytes_ + keys_.footprint() + madeKeys_.footprint();
      if (bytes > context.maxBlockingBytes || !holding_.trySet(bytes)) return false;
    }
    return true;
  }

  // In the order of the source.
  std::unique_ptr<RowSource> find(std::span<const Value> keys, QueryContext& context) const {
    if (keys.empty()) return std::make_unique<Found>(rows_, std::nullopt, context);
    std::vector<size_t> positions;
    ValueSet asked;
    for (const Value key : keys) {
      context.operation->tick();
      const auto number = keys_.find(key);
      if (!number || (keys.size() > 1 && !asked.insert(static_cast<int64_t>(*number)).isNew)) continue;
      positions.insert(positions.end(), positions_[*number].begin(), positions_[*number].end());
    }
    if (keys.size() > 1) {
      std::sort(positions.begin(), positions.end());
      positions.erase(std::unique(positions.begin(), positions.end()), positions.end());
    }
    return std::make_unique<Found>(rows_, std::move(positions), context);
  }

 private:
  class Found final : public RowSource {
   public:
    // Without positions, all the rows.
    Found(const std::vector<Document>& rows, std::optional<std::vector<size_t>> positions, QueryContext& context)
        : rows_(rows), positions_(std::move(positions)), context_(context) {}

    bool next(Row& row) override {
      context_.operation->tick();
      if (at_ == (positions_ ? positions_->size() : rows_.size())) return false;
      row = {rows_[positions_ ? (*positions_)[at_] : at_].view()};
      ++at_;
      return true;
    }

   private:
    const std::vector<Document>& rows_;
    std::optional<std::vector<size_t>> positions_;
    QueryContext& context_;
    size_t at_ = 0;
  };

  // A key of the last row.
  void add(Value key) {
    const auto [number, isNew] = keys_.insert(key);
    if (isNew) positions_.emplace_back();
    if (!isNew && positions_[number].back() == rows_.size() - 1) return;
    positions_[number].push_back(rows_.size() - 1);
    bytes_ += sizeof(size_t) + (isNew ? sizeof(std::vector<size_t>) : 0);
  }

  std::vector<Document> rows_;
  // They view the rows, or `madeKeys_`.
  ValueSet keys_;
  Arena madeKeys_;
  // For each key, the rows that have it.
  std::vector<std::vector<size_t>> positions_;
  size_t bytes_ = 0;
  Holding holding_;
};

Join::Join(Namespace ns, Document stages, std::string_view path, Equality equality)
    : ns_(std::move(ns)), stages_(std::move(stages)), path_(path), equality_(equality) {}

Join::~Join() = default;

std::unique_ptr<RowSource> Join::find(std::span<const Value> keys, QueryContext& context) {
  if (equality_ == Equality::Filter &&
      std::any_of(keys.begin(), keys.end(), [](Value key) { return key.is(Type::Undefined); }))
    fail(ErrorCode::BadValue, "cannot compare to undefined");
  const bool hasFilter = equality_ == Equality::Filter || (!keys.empty() && !hasNoFilter(keys.front()));
  if (!table_ && !isTooLarge_ && (!hasFilter || hasWastedAScan(context))) {
    auto table = std::make_unique<Table>(context);
    isTooLarge_ = !table->fill(*this, context);
    if (!isTooLarge_) table_ = std::move(table);
  }
  if (table_) return table_->find(keys, context);
  return std::make_unique<Search>(*this, hasFilter ? matchStageFor(path_, keys) : Document(), context);
}

bool Join::hasWastedAScan(const QueryContext& context) const {
  const Collection* collection = context.reader->snapshot().find(ns_);
  return collection == nullptr || wasted_ >= static_cast<int64_t>(collection->records().size());
}

Document matchStageFor(std::string_view path, std::span<const Value> keys) {
  Builder out;
  out.addObject("$match", [&] {
    if (keys.size() == 1) return out.addObject(path, {{"$eq", keys.front()}});
    // $in would take a regular expression for a pattern, and an object such as {$gt: 1} for an operator.
    if (std::none_of(keys.begin(), keys.end(), [](Value key) { return key.is(Type::Regex) || key.isObject(); }))
      return out.addObject(path, [&] { out.addArrayOf("$in", keys); });
    out.addArray("$or", [&] {
      for (const Value key : keys) out.pushObject([&] { out.addObject(path, {{"$eq", key}}); });
    });
  });
  return Document(out.finish());
}

JoinTables& JoinTables::of(QueryContext& context) {
  if (!context.joins) context.joins = std::make_shared<JoinTables>(context.variables);
  return *context.joins;
}

Join& JoinTables::get(const Namespace& ns, std::span<const Value> stages, std::string_view path,
                      Join::Equality equality) {
  Builder array;
  for (const Value stage : stages) array.push(stage);
  const DocView written = array.finish();
  const Document name =
      Document::of({{"ns", ns.text()}, {"stages", written}, {"path", path}, {"by", static_cast<int32_t>(equality)}});
  return joins_.try_emplace(std::string(name.view().bytes()), ns, Document(written), path, equality).first->second;
}

bool JoinTables::varies(Value spec, const Variables& visible) const {
  if (spec.isString() && spec.asString().starts_with("$$")) {
    const std::string_view name = PathStep(spec.asString().substr(2)).name;
    return visible.find(name) != ofCommand_.find(name);
  }
  for (const auto& [name, value] : containerOrEmpty(spec)) {
    if (name == "$rand" || name == "$sample" || name == "$sampleRate" || varies(value, visible)) return true;
  }
  return false;
}

}  // namespace mayfly
