#include "query/pipeline/joins/subquery.hpp"

#include "core/arguments.hpp"
#include "core/text.hpp"
#include "query/plan/plan.hpp"

namespace mayfly {
namespace {

constexpr int kMaxPipelineDepth = 20;

Namespace foreignName(std::string_view stageName, Value name, const Namespace& local) {
  if (name.isString()) return Namespace::checked(local.database(), name.asString());
  std::string_view database;
  std::string_view collection;
  if (name.isObject()) readArguments("from", name.asDocument(), {{"db", database}, {"coll", collection}});
  if (database != "local" || collection != "oplog.rs")
    fail(ErrorCode::FailedToParse, "'from' of {} must be a collection's name, not {}", stageName, describe(name));
  return {database, collection};
}

}  // namespace

Subquery::Subquery(QueryContext& outer) : outer_(outer), context_(*outer.operation) {
  if (outer.pipelineDepth >= kMaxPipelineDepth)
    fail(ErrorCode::MaxSubPipelineDepthExceeded, "Maximum number of nested sub-pipelines exceeded. Limit is {}.",
         kMaxPipelineDepth);
  context_.collator = outer.collator;
  context_.variables = outer.variables;
  context_.pipelineDepth = outer.pipelineDepth + 1;
  context_.now = outer.now;
  context_.clusterTime = outer.clusterTime;
  context_.userRoles = outer.userRoles;
  context_.maxBlockingBytes = outer.maxBlockingBytes;
  context_.clock = outer.clock;
  context_.reader = outer.reader;
  context_.host = outer.host;
  context_.joins = outer.joins;
}

ResolvedName resolveForeign(std::string_view stageName, Value name, std::span<const Value> stages,
                            QueryContext& context) {
  const Namespace& local = *context.pipelineSource;
  const std::string_view first = stages.empty() ? "" : stageField(stages.front()).name;
  if (name.isMissing() && first != "$documents")
    fail(ErrorCode::FailedToParse, "{} without a collection needs a pipeline that begins with $documents", stageName);
  const Namespace ns = name.isMissing() ? Namespace(local.database(), "") : foreignName(stageName, name, local);
  ResolvedName resolved(context.reader->snapshot(), ns, context.constants);
  resolved.checkCollation(context.collator.get());
  checkStageCount(resolved.stages.size() + stages.size());
  return resolved;
}

}  // namespace mayfly
