#include "server/commands/watch.hpp"

#include "changestream/change_stream.hpp"
#include "server/commands/call.hpp"

namespace mayfly {
namespace {

class StreamResults final : public PipelineResults {
 public:
  StreamResults(CommandCall& call, StreamOptions options, ArrayView stages, Cursor& cursor)
      : PipelineResults(stages, cursor.ns, PipelineUse::ChangeStream, cursor.context) {
    auto stream =
        std::make_unique<ChangeStream>(std::move(options), call.node.engine, call.node.dispatcher, cursor.context);
    stream_ = stream.get();
    readFrom(std::move(stream));
  }

  bool next(Row& row) override {
    beforeLastRow_ = stream_->position();
    if (!PipelineResults::next(row)) return false;
    const Value token = row.document["_id"];
    if (!token.isObject() || token.asDocument().count() != 1 ||
        !token.asDocument()["_data"].isIdenticalTo(stream_->position().text())) {
      fail(ErrorCode::ChangeStreamFatalError,
           "Encountered an event whose _id field, which contains the resume token, was modified by the pipeline. "
           "Modifying the _id field of an event makes it impossible to resume the stream from that point. Only "
           "transformations that retain the unmodified _id field are allowed.");
    }
    return true;
  }

  bool isExhausted() const override { return stream_->isInvalidated(); }
  bool isTailing() const override { return !isExhausted(); }
  bool await(Instant until) override { return stream_->await(until); }

  void endBatch(Builder& out, bool heldBack) override {
    out.addObject("postBatchResumeToken", {{"_data", (heldBack ? beforeLastRow_ : stream_->position()).text()}});
    if (isExhausted() && !heldBack) out.add("invalidated", true);
    stream_->suspend();
  }

 private:
  ChangeStream* stream_;
  ResumeToken beforeLastRow_;
};

}  // namespace

std::unique_ptr<PipelineResults> watch(CommandCall& call, const WatchRequest& request, Cursor& cursor) {
  const Value spec = request.spec;
  const auto level = call.envelope.readConcern.level;
  if (call.transaction() != nullptr)
    fail(ErrorCode::OperationNotSupportedInTransaction, "$changeStream cannot run within a multi-document transaction");
  if (level && level != ReadConcern::Level::Majority)
    fail(ErrorCode::InvalidOptions, "$changeStream supports only the readConcern level 'majority'");
  StreamOptions stream(spec, request.ns);
  if (call.envelope.api.strict == true && spec.asDocument().has("showExpandedEvents")) {
    fail(ErrorCode::APIStrictError,
         "The 'showExpandedEvents' parameter to $changeStream is not supported in API Version 1");
  }
  // A stream does not take the collection's collation.
  call.prepare(cursor.context, nullptr, request.collation, request.let);
  call.readsChangeStream = cursor.isChangeStream = cursor.awaitsData = true;
  return std::make_unique<StreamResults>(call, std::move(stream), request.laterStages, cursor);
}

}  // namespace mayfly
