// A pipeline and its source, as a cursor's results. Belongs to one operation at a time.
#pragma once

#include "query/pipeline/pipeline.hpp"
#include "server/state/cursor.hpp"

namespace mayfly {

class PipelineResults : public Results {
 public:
  PipelineResults(ArrayView stages, const Namespace& ns, PipelineUse use, QueryContext& context)
      : pipeline_(stages, ns, use, context) {}

  Pipeline& pipeline() { return pipeline_; }
  void readFrom(std::unique_ptr<RowSource> source) { pipeline_.readFrom(*(source_ = std::move(source))); }
  bool next(Row& row) override { return pipeline_.next(row); }

 private:
  Pipeline pipeline_;
  // A plan views the pipeline's trees, so it goes first.
  std::unique_ptr<RowSource> source_;
};

}  // namespace mayfly
