#include "server/commands/watch.hpp"

#include "changestream/change_stream.hpp"
#include "changestream/event_splitter.hpp"
#include "core/text.hpp"
#include "server/broker/pauses.hpp"
#include "server/commands/call.hpp"

namespace mayfly {
namespace {

constexpr std::string_view kSplitStage = "$changeStreamSplitLargeEvent";
// A larger filter is listed as text that is cut short.
constexpr size_t kLargestListedFilter = 4096;

// The stages after $changeStream. Splitting needs the stream's tokens, so it is not left to the pipeline.
struct LaterStages {
  LaterStages(ArrayView all, Arena& arena) {
    Builder others;
    for (const Value stage : all) {
      if (splits) fail(ErrorCode{7182802}, "{} must be the last stage in the pipeline", kSplitStage);
      const Field spec = stageField(stage);
      splits = spec.name == kSplitStage;
      if (!splits) {
        others.push(stage);
      } else if (!spec.value.isIdenticalTo(DocView())) {
        fail(ErrorCode{7182800}, "{} takes an empty object, not {}", kSplitStage, describe(spec.value));
      }
    }
    pipeline = splits ? ArrayView(arena.copy(others.finish())) : all;
  }

  ArrayView pipeline;
  bool splits = false;
};

// Only the leading filters see events as the dispatcher does.
Interest interestOf(ArrayView stages, const StreamOptions& options, QueryContext& context) {
  Interest interest;
  for (const Value stage : stages) {
    const Field spec = stageField(stage);
    if (spec.name != "$match") break;
    interest.require(*parseFilter(spec.value.asDocument(), context),
                     {.comparesStringsExactly = !context.collator,
                      .updatesHaveFullDocument = options.fullDocument != ImageMode::Off,
                      .updatesAreDescribed = !options.rawUpdates});
  }
  return interest;
}

ConsumerReport introduce(const Client& client, const Namespace& scope, ArrayView stages) {
  const bool isSmall = stages.asDocument().size() <= kLargestListedFilter;
  return {.appName = std::string(client.appName()),
          .address = client.endpoints().remote,
          .scope = scope,
          .filter = isSmall ? Document::of({{"filter", stages}}) : Document::of({{"filter", describe(stages)}}),
          .openedAt = wallClockNow()};
}

class StreamResults final : public PipelineResults {
 public:
  StreamResults(CommandCall& call, const StreamOptions& options, const LaterStages& stages, Cursor& cursor)
      : PipelineResults(stages.pipeline, cursor.ns, PipelineUse::ChangeStream, cursor.context),
        node_(call.node),
        context_(cursor.context),
        consumer_(node_.broker.consumers(), introduce(call.client, options.scope, stages.pipeline)) {
    if (stages.splits) splitter_ = std::make_unique<EventSplitter>(options.after);
    notingFailure([&] {
      auto stream = std::make_unique<ChangeStream>(options, interestOf(stages.pipeline, options, context_),
                                                   node_.engine, node_.dispatcher, context_);
      stream_ = stream.get();
      readFrom(std::move(stream));
      return true;
    });
    consumer_.follow(*stream_);
    beforeLastRow_ = stream_->position();
  }

  bool next(Row& row) override {
    beforeLastRow_ = position();
    const bool found = notingFailure([&] { return splitter_ ? nextFragmentOrEvent(row) : nextEvent(row); });
    if (found) ++eventsInBatch_;
    return found;
  }

  bool isExhausted() const override { return stream_->isInvalidated(); }
  bool isTailing() const override { return !isExhausted(); }
  bool isWithheld() override { return isPaused_ = hasPause(); }
  void noteEnd(std::string_view cause) override { consumer_.noteEnd(cause); }

  bool await(Instant until) override {
    try {
      if (!isPaused_) return stream_->await(until);
      Subscription pauses(node_.dispatcher, kPauses);
      return !hasPause() || pauses.await(*context_.operation, until);
    } catch (const Error& error) {
      isDisconnected_ = error.code() == ErrorCode::ClientDisconnect;
      throw;
    }
  }

  void endBatch(Builder& out, bool heldBack) override {
    const ResumeToken& token = heldBack ? beforeLastRow_ : position();
    out.addObject("postBatchResumeToken", {{"_data", token.text()}});
    if (isExhausted() && !heldBack) {
      out.add("invalidated", true);
      consumer_.noteEnd("invalidated");
    }
    consumer_.noteBatch(token, std::exchange(eventsInBatch_, 0), std::exchange(isDisconnected_, false));
    stream_->suspend();
  }

 private:
  const ResumeToken& position() const {
    return splitter_ && splitter_->hasMore() ? splitter_->position() : stream_->position();
  }

  bool hasPause() const {
    return static_cast<bool>(findPause(*node_.engine.committed(), consumer_.appName(), consumer_.address(),
                                       consumer_.scope(), Consuming::ByStream));
  }

  template <typename Work>
  bool notingFailure(const Work& work) {
    try {
      return work();
    } catch (const Error& error) {
      consumer_.noteEnd(error.code() == ErrorCode::ChangeStreamHistoryLost ? "historyLost" : "failed",
                        codeName(error.code()));
      throw;
    }
  }

  bool nextEvent(Row& row) {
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

  bool nextFragmentOrEvent(Row& row) {
    while (!splitter_->hasMore()) {
      if (!nextEvent(row)) return false;
      if (!splitter_->split(row.document, stream_->position())) return true;
    }
    row = {splitter_->nextFragment()};
    return true;
  }

  Node& node_;
  QueryContext& context_;
  Consumer consumer_;
  ChangeStream* stream_ = nullptr;
  std::unique_ptr<EventSplitter> splitter_;
  ResumeToken beforeLastRow_;
  int64_t eventsInBatch_ = 0;
  bool isPaused_ = false;
  bool isDisconnected_ = false;
};

void refuseUnstableOptions(DocView spec, const LaterStages& stages) {
  for (const std::string_view option : {"showExpandedEvents", "showSystemEvents", "showRawUpdateDescription"}) {
    if (spec.has(option))
      fail(ErrorCode::APIStrictError, "The '{}' parameter to $changeStream is not supported in API Version 1", option);
  }
  if (stages.splits)
    fail(ErrorCode::APIStrictError, "{} is not allowed with 'apiStrict: true' in API Version 1", kSplitStage);
}

}  // namespace

std::unique_ptr<PipelineResults> watch(CommandCall& call, const WatchRequest& request, Cursor& cursor) {
  const auto level = call.envelope.readConcern.level;
  if (call.transaction() != nullptr)
    fail(ErrorCode::OperationNotSupportedInTransaction, "$changeStream cannot run within a multi-document transaction");
  if (level && level != ReadConcern::Level::Majority)
    fail(ErrorCode::InvalidOptions, "$changeStream supports only the readConcern level 'majority'");
  const StreamOptions options(request.spec, request.ns);
  const LaterStages stages(request.laterStages, cursor.context.constants);
  if (call.envelope.api.strict == true) refuseUnstableOptions(request.spec.asDocument(), stages);
  if (options.after && options.after->fragment != ResumeToken::kWholeEvent && !stages.splits)
    fail(ErrorCode::ChangeStreamFatalError, "To resume from a split event, the pipeline must end with {}", kSplitStage);
  // A stream does not take the collection's collation.
  call.prepare(cursor.context, nullptr, request.collation, request.let);
  call.readsChangeStream = cursor.isChangeStream = cursor.awaitsData = true;
  return std::make_unique<StreamResults>(call, options, stages, cursor);
}

}  // namespace mayfly
