#include "server/commands/oplog.hpp"

#include <algorithm>

#include "changestream/oplog_entry.hpp"
#include "server/node.hpp"

namespace mayfly {
namespace {

// The times, both included, outside which a filter matches nothing.
struct TimeRange {
  uint64_t from = 0;
  uint64_t to = std::numeric_limits<uint64_t>::max();

  void narrow(DocView filter) {
    for (const auto& [name, value] : filter) {
      if (name == "$and" && value.isArray()) {
        for (const Value clause : value.asArray()) {
          if (clause.isObject()) narrow(clause.asDocument());
        }
      } else if (name == "ts" && value.isObject()) {
        for (const Field& comparison : value.asDocument()) narrow(comparison);
      } else if (name == "ts") {
        narrow({"$eq", value});
      }
    }
  }

  void narrow(const Field& comparison) {
    if (!comparison.value.is(Type::Timestamp)) return;
    const uint64_t time = comparison.value.asTimestamp().bits();
    if (comparison.name == "$eq" || comparison.name.starts_with("$gt")) from = std::max(from, time);
    if (comparison.name == "$eq" || comparison.name.starts_with("$lt")) to = std::min(to, time);
  }
};

// Like a change stream, it shows only what a majority holds. Between rows it pins one entry.
class OplogResults final : public Results {
 public:
  OplogResults(Node& node, QueryContext& context, TimeRange range, bool newestFirst, bool tailing)
      : engine_(node.engine), context_(context), newestFirst_(newestFirst) {
    if (tailing) commits_.emplace(node.dispatcher);
    const CommitLog& log = engine_.log();
    // Where history has passed a time, every entry that is left is later.
    const auto firstAfter = [&](uint64_t time) {
      return log.positionAt(Timestamp::fromBits(time)).value_or(LogPosition()).index + 1;
    };
    last_ = engine_.committed()->position.index;
    first_ = std::min(firstAfter(std::max<uint64_t>(range.from, 1) - 1), last_ + 1);
    if (!tailing) last_ = std::min(last_, firstAfter(range.to));
  }

  bool next(Row& row) override {
    built_.reset();
    if (rows_.empty() && !takeEntry()) return false;
    buildOplogRow(*entry_, rows_.back(), built_);
    rows_.pop_back();
    if (rows_.empty()) entry_ = {};
    row = {built_.finish(), &metadata_};
    context_.operation->tickBytes(row.document.size());
    return true;
  }

  bool isTailing() const override { return commits_.has_value(); }
  bool await(Instant until) override { return commits_->await(*context_.operation, until); }

 private:
  bool takeEntry() {
    if (commits_ && first_ > last_) {
      commits_->take();
      last_ = engine_.committed()->position.index;
    }
    std::optional<LogEntries> found;
    while (first_ <= last_) {
      const LogIndex index = newestFirst_ ? last_ : first_;
      found = engine_.log().read(index, index);
      if (found && !found->empty()) break;
      if (newestFirst_) return false;
      if (hasBegun_) fail(ErrorCode::CappedPositionLost, "the oplog has moved past this cursor's position");
      first_ = std::max(first_ + 1, engine_.log().window().oldest.index);
    }
    // A cursor that has looked at the log, even if it found nothing, must miss nothing from then on.
    hasBegun_ = true;
    if (first_ > last_) return false;
    newestFirst_ ? --last_ : ++first_;
    entry_ = std::move(found->front());
    rows_ = oplogRows(*entry_);
    if (!newestFirst_) std::ranges::reverse(rows_);
    metadata_.recordId = static_cast<int64_t>(entry_->position.timestamp.bits());
    return true;
  }

  Engine& engine_;
  QueryContext& context_;
  const bool newestFirst_;
  std::optional<Subscription> commits_;
  // The entries that are left.
  LogIndex first_ = 0;
  LogIndex last_ = 0;
  bool hasBegun_ = false;
  Ref<const LogEntry> entry_;
  // Its rows that are left, the next one last.
  std::vector<OplogRow> rows_;
  Builder built_;
  Metadata metadata_;
};

}  // namespace

std::unique_ptr<Results> scanOplog(Node& node, QueryContext& context, DocView filter, bool newestFirst, bool tailing) {
  TimeRange range;
  range.narrow(filter);
  return std::make_unique<OplogResults>(node, context, range, newestFirst, tailing && !newestFirst);
}

}  // namespace mayfly
