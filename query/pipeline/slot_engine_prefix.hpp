// SlotEnginePrefix finds the leading stages that mongod would run in its slot engine, whose error codes differ: a plain
// query, and then one or more groups. See query/expression/slot_engine.hpp. Belongs to the parsing of one pipeline.
#pragma once

#include "query/pipeline/stage.hpp"

namespace mayfly {

class SlotEnginePrefix {
 public:
  // Before a stage is parsed: clears `context.fitsSlotEngine` if its name or its place rules the slot engine out.
  void prepare(const Field& spec, QueryContext& context) const;
  // Call for each stage in turn, once it is parsed and the pipeline has `stageCount` stages.
  void extend(const Field& spec, size_t stageCount, const QueryContext& context);
  // Inserts a stage after the prefix, if there is one, that gives its errors the slot engine's codes.
  void translateErrors(Stages& stages, QueryContext& context) const;

 private:
  bool canBePartOfQuery(const Field& spec);

  bool isOpen_ = true;
  bool hasCountedRows_ = false;
  bool hasSorted_ = false;
  bool hasProjected_ = false;
  size_t length_ = 0;
};

}  // namespace mayfly
