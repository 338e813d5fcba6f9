// A parsed aggregation pipeline: a chain of stages that pull rows from a source. Belongs to one query.
#pragma once

#include <memory>
#include <vector>

#include "core/builder.hpp"
#include "query/plan/query_request.hpp"
#include "query/row.hpp"

namespace mayfly {

// Where a pipeline stands decides which stages it may have.
enum class PipelineUse : uint8_t {
  Aggregate,
  Update,        // only stages that reshape one document
  ChangeStream,  // what follows $changeStream
};

class Stage;

class Pipeline final : public RowSource {
 public:
  // `ns` has an empty collection for `aggregate: 1`.
  Pipeline(ArrayView stages, Namespace ns, PipelineUse use, QueryContext& context);
  ~Pipeline() override;

  // Whether its first stage makes rows itself, as $documents does. Otherwise it needs a source.
  bool hasOwnSource() const { return hasOwnSource_; }
  // Hands the leading $match, $sort, $skip and $limit over to the planner. The pipeline keeps their trees alive.
  QueryRequest takeLeadingQuery();
  // `source` must outlive the pipeline's use of it.
  void readFrom(RowSource& source);

  bool next(Row& row) override;
  // Whether a $limit has been reached, so that no source could yield more.
  bool isExhausted() const;
  // Pushes one document for each stage that was not handed to the planner.
  void explain(Builder& out) const;

 private:
  void chain(RowSource& first, size_t nextStage);

  Namespace ns_;
  std::vector<std::unique_ptr<Stage>> stages_;
  bool hasOwnSource_ = false;
  // How many of the first stages the planner has taken.
  size_t handedOver_ = 0;
  RowSource* last_ = nullptr;
};

}  // namespace mayfly
