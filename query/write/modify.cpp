#include "query/write/modify.hpp"

#include <deque>

#include "query/plan/plan.hpp"

namespace mayfly {
namespace {

using Image = ModifyRequest::Image;

struct Found {
  RecordId record;
  // The version that matched.
  Document document;
};

// All that a search has found, cut into commits.
class Matches {
 public:
  void add(const Hit& hit) {
    if (batches_.empty() || batches_.back().size() == kMostWritesPerCommit || lastBytes_ >= kMostBytesPerCommit) {
      batches_.emplace_back();
      lastBytes_ = 0;
    }
    batches_.back().push_back({hit.record, *hit.document});
    lastBytes_ += hit.document->size();
  }

  bool empty() const { return batches_.empty(); }
  std::vector<Found> takeBatch() {
    std::vector<Found> batch = std::move(batches_.front());
    batches_.pop_front();
    return batch;
  }

 private:
  std::deque<std::vector<Found>> batches_;
  size_t lastBytes_ = 0;
};

// Lends a reader to a context for one search.
class Search {
 public:
  Search(Ref<const Snapshot> snapshot, QueryContext& context)
      : reader_(std::move(snapshot)), context_(context), outer_(std::exchange(context.reader, &reader_)) {}
  Search(const Search&) = delete;
  Search& operator=(const Search&) = delete;
  ~Search() { context_.reader = outer_; }

 private:
  Reader reader_;
  QueryContext& context_;
  Reader* outer_;
};

class Modification {
 public:
  Modification(const WriteTarget& target, const ModifyRequest& request, QueryContext& context)
      : target_(target), request_(request), context_(context) {}

  ModifyResult run() {
    while (!(request_.multi ? attemptMany() : attemptOne())) target_.operation.tick();
    return std::move(result_);
  }

 private:
  // Both are false if a race was lost before anything was written.
  bool attemptOne() {
    std::vector<RecordWrite> writes;
    Ref<const Schema> schema;
    {
      // The snapshot is let go before the commit, which can then take its nodes over.
      const Search search(target_.workspace.snapshot(), context_);
      Plan plan(request_.query, context_);
      const Collection* collection = plan.state().collection;
      Hit hit;
      const bool isFound = plan.next(hit);
      if (request_.onSearched) request_.onSearched(plan);
      if (!isFound) return !request_.upsert || upsert(collection);
      prepare(*collection, {hit.record, *hit.document}, writes);
      schema = collection->schemaRef();
    }
    // It searches again, since its sort may now choose another document.
    if (!writes.empty() && commit(schema, writes) == 0) return false;
    result_.matched = 1;
    result_.modified = std::ssize(writes);
    return true;
  }

  bool attemptMany() {
    Matches matches;
    Uuid uuid;
    std::optional<Error> failure;
    {
      // The search ends before the first write, or its snapshot would keep every version that the writes replace.
      const Search search(target_.workspace.snapshot(), context_);
      Plan plan(request_.query, context_);
      const Collection* collection = plan.state().collection;
      try {
        for (Hit hit; plan.next(hit);) matches.add(hit);
      } catch (const Error& error) {
        // As on mongod, what matched before the filter failed is updated, but not deleted.
        if (matches.empty() || request_.update == nullptr) throw;
        failure = error;
      }
      if (request_.onSearched) request_.onSearched(plan);
      if (matches.empty()) return !request_.upsert || upsert(collection);
      uuid = collection->schema().uuid;
    }
    if (failure) target_.operation.checkInterrupt();
    while (!matches.empty()) writeBatch(matches.takeBatch(), uuid);
    if (failure) throw Error(*failure);
    return result_.matched > 0;
  }

  void writeBatch(std::span<const Found> rest, const Uuid& uuid) {
    std::vector<RecordWrite> writes;
    // For each write: where it is in `rest`, and how many matches before it needed no write.
    std::vector<std::pair<size_t, int64_t>> origins;
    while (true) {
      const Ref<const Snapshot> snapshot = target_.workspace.snapshot();
      const Collection* collection = snapshot->find(target_.ns);
      if (collection == nullptr || collection->schema().uuid != uuid) {
        if (result_.matched == 0) return;
        fail(ErrorCode::QueryPlanKilled, "collection {} was dropped or renamed", target_.ns.text());
      }
      writes.clear();
      origins.clear();
      int64_t unchanged = 0;
      std::optional<Error> failure;
      size_t at = 0;
      try {
        // Small documents may grow, so the new versions are bounded too.
        for (size_t bytes = 0; at < rest.size() && bytes < 2 * kMostBytesPerCommit; ++at) {
          const size_t prepared = writes.size();
          if (!prepare(*collection, rest[at], writes)) continue;
          if (writes.size() == prepared) {
            ++unchanged;
          } else {
            bytes += writes.back().after.size();
            origins.emplace_back(at, unchanged);
          }
        }
      } catch (const Error& error) {
        failure = error;
      }
      const size_t applied = writes.empty() ? 0 : commit(collection->schemaRef(), writes);
      const bool isComplete = applied == writes.size();
      if (!isComplete) {
        unchanged = origins[applied].second;
        rest = rest.subspan(origins[applied].first);
      }
      result_.modified += static_cast<int64_t>(applied);
      result_.matched += static_cast<int64_t>(applied) + unchanged;
      if (isComplete && failure) throw Error(*failure);
      if (isComplete) rest = rest.subspan(at);
      if (rest.empty()) return;
    }
  }

  // Adds the write, unless it would change nothing. False if the record no longer matches.
  bool prepare(const Collection& collection, const Found& found, std::vector<RecordWrite>& writes) {
    const Document* current = request_.multi ? collection.records().find(found.record) : &found.document;
    if (current == nullptr) return false;
    MatchState state{.query = context_,
                     .wantsPosition = request_.update != nullptr && request_.update->needsPosition()};
    const bool matchAgain = state.wantsPosition || !current->isSameAs(found.document);
    if (matchAgain && !request_.query.filter->matches(current->view(), state) && request_.multi) return false;
    target_.operation.tickBytes(current->size());

    UpdateResult updated;
    if (request_.update != nullptr) updated = request_.update->apply(current->view(), state.position);
    if (request_.image != Image::None)
      result_.image = request_.image == Image::After && updated.after ? updated.after : *current;
    if (request_.update != nullptr && !updated.after) return true;
    if (updated.after) target_.validate(collection.schema(), *current, updated.after.view());
    writes.emplace_back(collection.schema(), found.record, *current, std::move(updated.after), std::move(updated.diff));
    return true;
  }

  WriteOutcome write(const Ref<const Schema>& schema, std::span<RecordWrite> writes, const Document& kept) {
    const StatementResult result{request_.statement.value_or(0), !writes.front().before, kept};
    return target_.workspace.write(target_.operation, schema, writes, {&result, request_.statement ? 1U : 0U});
  }

  size_t commit(const Ref<const Schema>& schema, std::span<RecordWrite> writes) {
    const WriteOutcome outcome = write(schema, writes, result_.image);
    if (outcome.duplicate) throw Error(*outcome.duplicate);
    if (outcome.applied == 0) result_.image = {};
    return outcome.applied;
  }

  bool upsert(const Collection* searched) {
    // The update has dealt with empty timestamps: only a replacement fills them in.
    WriteTarget asBuilt = target_;
    asBuilt.keepEmptyTimestamps = true;
    const Document stored = asBuilt.prepareInsert(request_.update->buildUpsert(*request_.query.filter).view());
    if (searched == nullptr) {
      target_.schemaForInsert();
      return false;
    }
    target_.validate(searched->schema(), {}, stored.view());
    RecordWrite insert(searched->schema(), 0, {}, stored);
    // A duplicate that the search could see is an error. One that came after it may be a match, so look again.
    if (const auto duplicate = searched->findDuplicate(insert)) throw Error(*duplicate);
    const Document id = Document::of({{"_id", stored["_id"]}});
    const bool keepsImage = request_.image == Image::After;
    if (write(searched->schemaRef(), {&insert, 1}, keepsImage ? stored : id).applied == 0) return false;
    result_.upserted = id;
    if (keepsImage) result_.image = stored;
    return true;
  }

  const WriteTarget& target_;
  const ModifyRequest& request_;
  QueryContext& context_;
  ModifyResult result_;
};

}  // namespace

ModifyResult ModifyResult::repeat(const StatementResult& recorded) {
  if (!recorded.inserted) return {.matched = 1, .modified = 1, .image = recorded.kept};
  return {.upserted = Document::of({{"_id", recorded.kept["_id"]}}), .image = recorded.kept};
}

ModifyResult modifyDocuments(const WriteTarget& target, const ModifyRequest& request, QueryContext& context) {
  return Modification(target, request, context).run();
}

}  // namespace mayfly
