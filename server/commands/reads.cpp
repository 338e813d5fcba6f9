// find, count and distinct.
#include <limits>
#include <set>

#include "core/compare.hpp"
#include "core/field_path.hpp"
#include "core/limits.hpp"
#include "query/plan/planner.hpp"
#include "query/projection/projection.hpp"
#include "server/commands/call.hpp"
#include "server/commands/explain.hpp"
#include "server/commands/replies.hpp"

namespace mayfly {
namespace {

constexpr int64_t kDefaultFirstBatch = 101;

struct FindOptions {
  DocView filter, projection, sort, let;
  std::optional<DocView> collation;
  QueryRequest query;
  int64_t limit = 0;
  int64_t batchSize = kDefaultFirstBatch;
  bool singleBatch = false, showRecordId = false, returnKey = false, tailable = false, awaitData = false,
       noCursorTimeout = false;

  explicit FindOptions(DocView command) {
    readArguments("find", command,
                  {Argument("filter", filter).notNull(),
                   Argument("limit", limit).atLeast(0),
                   Argument("singleBatch", singleBatch).notNull(),
                   Argument("projection", projection).notNull(),
                   Argument("sort", sort).notNull(),
                   Argument("skip", query.skip).atLeast(0),
                   Argument("batchSize", batchSize).atLeast(0),
                   {"hint", query.hint},
                   Argument("collation", collation).notNull(),
                   {"let", let},
                   Argument("min", query.min).notNull(),
                   Argument("max", query.max).notNull(),
                   Argument("showRecordId", showRecordId).notNull(),
                   Argument("returnKey", returnKey).notNull(),
                   Argument("tailable", tailable).notNull(),
                   Argument("awaitData", awaitData).notNull(),
                   Argument("noCursorTimeout", noCursorTimeout).notNull(),
                   Argument::ignored<bool>("allowDiskUse").notNull(),
                   Argument::ignored<bool>("allowPartialResults").notNull(),
                   Argument::ignored<bool>("oplogReplay"),
                   Argument::ignored<bool>("readOnce")},
                  Envelope::hasField);
    checkedHint(query.hint);
    if (returnKey) failUnsupported("the option 'find.returnKey'");
    if (limit > 0) query.limit = limit;
    if (awaitData && !tailable)
      fail(ErrorCode::FailedToParse, "Cannot set 'awaitData' without also setting 'tailable'");
    const auto backward = naturalDirection(sort);
    if (tailable && (singleBatch || (!sort.empty() && backward != false))) {
      fail(ErrorCode::BadValue,
           "cannot use tailable option with singleBatch, or with a sort other than {{$natural: 1}}");
    }
    if (!backward) return;
    if (!query.hint.isMissing() && !(query.hint.isObject() && naturalDirection(query.hint.asDocument()) == backward)) {
      fail(ErrorCode::BadValue, "a $natural sort allows no hint but $natural in the same direction");
    }
    query.hint = std::exchange(sort, {});
  }
};

class FindResults final : public Results {
 public:
  FindResults(CommandCall& call, FindOptions& options, Cursor& cursor)
      : engine_(call.node.engine), cursor_(cursor), showsRecordId_(options.showRecordId) {
    // Before the snapshot is taken, so that no insert falls between the two.
    if (options.tailable) subscription_.emplace(call.node.dispatcher, cursor.ns);
    QueryContext& context = cursor.context;
    context.reader = &cursor.reader.emplace(call.readSnapshot());
    const Collection* collection = context.reader->snapshot().find(cursor.ns);
    call.prepare(context, collection, options.collation, options.let);
    filter_ = parseFilter(options.filter, context);
    projection_ = Projection::parseForFind(options.projection, *filter_, context);
    if (!options.sort.empty()) options.query.sort = SortPattern(options.sort);
    options.query.sort.checkMetadata(context);
    options.query.ns = cursor.ns;
    options.query.filter = filter_.get();
    if (options.tailable) prepareToTail(collection, options.query);
    plan_.emplace(options.query, context);
  }

  Plan& plan() { return *plan_; }

  bool next(Row& row) override {
    if (!plan_->next(row)) return false;
    if (projection_) row.document = projection_->apply(row);
    if (!showsRecordId_) return true;
    if (!annotated_) annotated_ = std::make_unique<Builder>();
    annotated_->clear();
    annotated_->addAll(row.document);
    annotated_->add("$recordId", row.metadata->recordId.value_or(0));
    row.document = annotated_->finish();
    return true;
  }

  bool isExhausted() const override { return !isTailing() && plan_->isExhausted(); }
  bool isTailing() const override { return subscription_.has_value(); }

  bool await(Instant until) override {
    cursor_.reader->suspend();
    if (!subscription_->await(*cursor_.context.operation, until)) return false;
    subscription_->take();
    cursor_.reader->resume(engine_.latest());
    return true;
  }

 private:
  void prepareToTail(const Collection* collection, QueryRequest& query) {
    if (collection != nullptr && !collection->schema().capped)
      fail(ErrorCode::BadValue, "tailable cursor requested on non capped collection");
    // As on mongod, there has to be a record to go on from.
    if (collection == nullptr || collection->records().empty()) subscription_.reset();
    query.hint = cursor_.context.constants.copy(Document::of({{"$natural", 1}}).view());
  }

  Engine& engine_;
  Cursor& cursor_;
  std::optional<Subscription> subscription_;
  PredicatePtr filter_;
  std::unique_ptr<Projection> projection_;
  std::optional<Plan> plan_;
  bool showsRecordId_;
  std::unique_ptr<Builder> annotated_;
};

void find(CommandCall& call) {
  call.node.counters.queries.add();
  auto cursor = std::make_unique<Cursor>(call.body, call.operation);
  cursor->ns = call.ns();
  if (cursor->ns.collection().starts_with('$'))
    fail(ErrorCode::InvalidNamespace, "Invalid collection name specified '{}'", cursor->ns.text());
  FindOptions options(cursor->command.view());
  if (options.tailable &&
      (call.transaction() != nullptr || call.envelope.readConcern.level == ReadConcern::Level::Snapshot)) {
    fail(ErrorCode::OperationNotSupportedInTransaction,
         "Tailable cursors cannot read from a snapshot or in a transaction");
  }
  cursor->awaitsData = options.awaitData;
  cursor->neverTimesOut = options.noCursorTimeout;
  auto results = std::make_unique<FindResults>(call, options, *cursor);
  if (call.explain) return addPlanExplanation(call, options.query, results->plan());
  cursor->results = std::move(results);
  addFirstBatch(call, std::move(cursor), options.batchSize, !options.singleBatch);
}

// A query that is run to its end within its command.
struct WholeQuery {
  WholeQuery(CommandCall& call, QueryRequest given, DocView filterSpec, std::optional<DocView> collation)
      : context(call.operation), reader(call.readSnapshot()), request(std::move(given)) {
    call.node.counters.commands.add();
    context.reader = &reader;
    call.prepare(context, reader.snapshot().find(request.ns), collation);
    filter = parseFilter(filterSpec, context);
    request.filter = filter.get();
  }

  QueryContext context;
  Reader reader;
  PredicatePtr filter;
  QueryRequest request;
};

std::optional<int64_t> readCountLimit(Value limit) {
  if (limit.isMissing()) return std::nullopt;
  if (!limit.isNumber()) fail(ErrorCode::BadValue, "limit value is not a valid number");
  ExactInteger exact;
  readArgument({"count", "limit"}, limit, exact);
  if (exact.value == std::numeric_limits<int64_t>::min())
    fail(ErrorCode::BadValue, "limit value for count cannot be min long");
  return exact.value != 0 ? std::optional(std::abs(exact.value)) : std::nullopt;
}

void count(CommandCall& call) {
  QueryRequest request{call.ns()};
  DocView filter;
  std::optional<DocView> collation;
  Value limit;
  call.read({{"query", filter},
             {"limit", limit},
             Argument("skip", request.skip).atLeast(0),
             {"hint", request.hint},
             {"collation", collation},
             Argument::ignored("fields")});
  checkedHint(request.hint);
  request.limit = readCountLimit(limit);
  WholeQuery query(call, request, filter, collation);
  Plan plan(query.request, query.context);
  if (call.explain) return addPlanExplanation(call, query.request, plan, "COUNT");

  int64_t found = 0;
  if (const Collection* collection = plan.state().collection;
      collection != nullptr && filter.empty() && request.hint.isMissing()) {
    const int64_t rest = std::max<int64_t>(0, static_cast<int64_t>(collection->records().size()) - request.skip);
    found = std::min(rest, request.limit.value_or(rest));
  } else {
    for (Hit hit; plan.next(hit);) ++found;
  }
  call.reply.add("n", Value::narrowest(found));
}

// Arrays on the way fan out, unless the path names a position; one at the end gives its elements.
template <typename Visit>
void forEachValueAt(Value value, std::optional<std::string_view> path, const Visit& visit) {
  if (path && (value.isObject() || (value.isArray() && arrayPosition(PathStep(*path).name)))) {
    const PathStep step(*path);
    forEachValueAt(value.asDocument()[step.name], step.rest, visit);
  } else if (value.isArray()) {
    for (const Value element : value.asArray()) {
      if (!path) visit(element);
      if (path && element.isObject()) forEachValueAt(element, path, visit);
    }
  } else if (!path && !value.isMissing()) {
    visit(value);
  }
}

void distinct(CommandCall& call) {
  QueryRequest request{call.ns()};
  std::string_view key;
  DocView filter;
  std::optional<DocView> collation;
  call.read({required("key", key), {"query", filter}, {"hint", request.hint}, {"collation", collation}});
  checkedHint(request.hint);
  if (key.find('\0') != std::string_view::npos)
    fail(ErrorCode{31032}, "Key field cannot contain an embedded null byte");
  WholeQuery query(call, request, filter, collation);
  Plan plan(query.request, query.context);
  if (call.explain) return addPlanExplanation(call, query.request, plan);

  // They view stored documents, which the reader keeps alive.
  std::set<Value, ValueLess> values(ValueLess{query.context.collator.get()});
  size_t bytes = 0;
  for (Hit hit; plan.next(hit);) {
    forEachValueAt(hit.document->view(), key, [&](Value value) {
      if (values.insert(value).second) bytes += value.encodedSize() + 8;
      if (bytes > kMaxDocumentBytes) fail(ErrorCode{17217}, "distinct too big, 16mb cap");
    });
  }
  call.reply.addArrayOf("values", values);
  if (call.atClusterTime && call.transaction() == nullptr) call.reply.add("atClusterTime", *call.atClusterTime);
}

constexpr uint32_t kQuery = kReads | kAnyReadConcern | kExplainable;

constexpr Command kCommands[] = {
    {"find", find, kQuery | kStable | kSnapshotReads | kInTransactions},
    {"count", count, kQuery | kStable},
    {"distinct", distinct, kQuery | kSnapshotReads | kInTransactions},
};

}  // namespace

Commands readCommands() { return kCommands; }

}  // namespace mayfly
