#include "query/pipeline/stages/families.hpp"
#include "query/sort/sorter.hpp"

namespace mayfly {
namespace {

class Sort final : public BlockingStage {
 public:
  Sort(const Field& spec, QueryContext& context)
      : BlockingStage(spec, context), pattern_(objectArgument(spec, ErrorCode{15973})) {
    if (pattern_.empty()) fail(ErrorCode{15976}, "$sort requires at least one key");
    pattern_.checkMetadata(context);
  }

  std::optional<int64_t> limitOutput(std::optional<int64_t> wanted) override {
    wanted_ = wanted;
    if (wanted) sorter_ = Sorter<HeldRow>(static_cast<size_t>(*wanted));
    return std::nullopt;
  }

  bool handOver(QueryRequest& request) override {
    if (!request.sort.empty() || request.skip != 0 || request.limit) return false;
    request.sort = pattern_;
    request.limit = wanted_;
    return true;
  }

 private:
  struct HeldRow {
    Document document;
    Metadata metadata;
    size_t bytes = 0;
  };

  void consume(Row row) override {
    context().operation->tickBytes(row.document.size());
    key_.clear();
    pattern_.appendSortKey(key_, row, context());
    const HeldRow* worst = sorter_.nextToDrop();
    const size_t freedBytes = worst != nullptr ? worst->bytes : 0;
    sorter_.add(key_, [&] {
      const size_t bytes = sizeof(HeldRow) + sizeof(std::string) + key_.size() + row.document.size();
      heldBytes_ = heldBytes_ + bytes - freedBytes;
      checkHeldBytes(heldBytes_);
      return HeldRow{Document(row.document), row.metadata != nullptr ? *row.metadata : Metadata(), bytes};
    });
  }

  void finish() override { sorter_.sort(*context().operation); }

  bool produce(Row& row) override {
    context().operation->tick();
    HeldRow* held = sorter_.next();
    if (held == nullptr) {
      sorter_ = Sorter<HeldRow>();
      return false;
    }
    // Moving it out frees the row before it, so a later blocking stage does not double what is held.
    current_ = std::move(*held);
    row = {current_.document.view(), &current_.metadata};
    return true;
  }

  SortPattern pattern_;
  std::optional<int64_t> wanted_;
  Sorter<HeldRow> sorter_;
  size_t heldBytes_ = 0;
  std::string key_;
  HeldRow current_;
};

constexpr StageDefinition kStages[] = {{"$sort", Placement::Aggregate, construct<Sort>}};

}  // namespace

const StageFamily kSortingStages = kStages;

}  // namespace mayfly
