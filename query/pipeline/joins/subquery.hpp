// Subquery: a pipeline inside another, with a context of its own, so that all it allocates goes when it does.
// Belongs to the enclosing query, whose context must outlive it.
#pragma once

#include "query/pipeline/pipeline.hpp"
#include "query/views/views.hpp"

namespace mayfly {

class Subquery final : public RowSource {
 public:
  // Sees the variables of `outer`. Declare more in context() before parsing.
  explicit Subquery(QueryContext& outer);

  QueryContext& context() { return context_; }
  Pipeline& parse(std::span<const Value> stages, const Namespace& ns, PipelineUse use) {
    return pipeline_.emplace(stages, ns, use, context_);
  }
  void readFrom(std::unique_ptr<RowSource> source) { pipeline().readFrom(*(source_ = std::move(source))); }
  Pipeline& pipeline() {
    MAYFLY_INVARIANT(pipeline_.has_value());
    return *pipeline_;
  }

  bool next(Row& row) override {
    // Each getMore is another operation.
    context_.operation = outer_.operation;
    return pipeline().next(row);
  }

 private:
  QueryContext& outer_;
  QueryContext context_;
  std::unique_ptr<RowSource> source_;
  std::optional<Pipeline> pipeline_;
};

// The collection or view that a stage names, in the database of the pipeline being parsed. A missing `name` stands for
// no collection, and then `stages` must begin with $documents.
ResolvedName resolveForeign(std::string_view stageName, Value name, std::span<const Value> stages,
                            QueryContext& context);

}  // namespace mayfly
