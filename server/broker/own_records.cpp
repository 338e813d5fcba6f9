#include "server/broker/own_records.hpp"

#include "storage/engine.hpp"
#include "storage/live_workspace.hpp"

namespace mayfly {
namespace {

ModifyResult modify(Engine& engine, const Namespace& ns, DocView filter, ModifyRequest request, QueryContext& context) {
  const PredicatePtr predicate = parseFilter(filter, context);
  request.query.ns = ns;
  request.query.filter = predicate.get();
  LiveWorkspace workspace(engine);
  return modifyDocuments({workspace, *context.operation, engine.clock(), ns}, request, context);
}

}  // namespace

Document updateOwnRecord(Engine& engine, Operation& operation, const Namespace& ns, Value id, DocView update,
                         IfAbsent ifAbsent) {
  QueryContext context(operation);
  const auto change = Update::parse({update}, context);
  const ModifyRequest request{
      .update = change.get(), .upsert = ifAbsent == IfAbsent::Insert, .image = ModifyRequest::Image::After};
  return modify(engine, ns, Document::of({{"_id", id}}).view(), request, context).image;
}

int64_t deleteOwnRecords(Engine& engine, Operation& operation, const Namespace& ns, DocView filter) {
  QueryContext context(operation);
  return modify(engine, ns, filter, {.multi = true}, context).modified;
}

}  // namespace mayfly
