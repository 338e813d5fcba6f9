// Cursor: a query with everything that it needs between getMores. Belongs to one operation at a time.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "core/builder.hpp"
#include "core/limits.hpp"
#include "query/plan/plan.hpp"

namespace mayfly {

struct User;

// What a cursor returns.
class Results : public RowSource {
 public:
  // Whether it is known, without trying, that no row is left.
  virtual bool isExhausted() const { return false; }
  // Whether more rows may come after next() has returned false.
  virtual bool isTailing() const { return false; }
  // Of a tailing source: false if `until` came first.
  virtual bool await(Instant /*until*/) { return false; }
  // Adds further fields to the reply's cursor. `heldBack` says that the last row did not fit into the batch.
  virtual void endBatch(Builder& /*out*/, bool /*heldBack*/) {}
  // Whether it gives no row for now, not even one that was held back. Asked before a batch's first row.
  virtual bool isWithheld() { return false; }
  // From any thread: why the cursor is about to end.
  virtual void noteEnd(std::string_view /*cause*/) {}
};

// Results that are all known beforehand.
class ListedResults final : public Results {
 public:
  explicit ListedResults(std::vector<Document> documents) : documents_(std::move(documents)) {}

  bool next(Row& row) override {
    if (isExhausted()) return false;
    row = {documents_[returned_++].view()};
    return true;
  }
  bool isExhausted() const override { return returned_ == documents_.size(); }

 private:
  std::vector<Document> documents_;
  size_t returned_ = 0;
};

// The Stable API fields of a command, which a cursor's getMores and a transaction's statements must repeat.
struct ApiParameters {
  std::optional<std::string> version;
  std::optional<bool> strict;
  std::optional<bool> deprecationErrors;

  bool operator==(const ApiParameters&) const = default;
};

struct Cursor {
  // The query's trees view `request`, which is copied here for that reason.
  Cursor(DocView request, Operation& operation) : command(request), context(operation) {}

  // Adds a batch under `name`, and waits until `until` for its first row. False if the cursor is finished.
  bool addBatch(Builder& out, std::string_view name, std::optional<int64_t> count, std::optional<Instant> until);
  // Between batches it holds no snapshot, unless it is a snapshot read, and no operation.
  void suspend();
  void resume(Operation& operation, Ref<const Snapshot> latest);

  const Document command;
  Namespace ns;
  // Who was logged in when it was opened. The context views that user's roles.
  std::shared_ptr<const User> user;
  std::optional<SessionId> session;
  // Set if it belongs to a transaction.
  std::optional<int64_t> txnNumber;
  ApiParameters api;
  // Set for a snapshot read.
  std::optional<Timestamp> atClusterTime;
  // What is left of `maxTimeMS`, which all batches share.
  std::optional<int64_t> microsLeft;
  bool neverTimesOut = false;
  bool awaitsData = false;
  bool isChangeStream = false;
  // A batch ends before it passes this, though never before its first row. Lower while memory is short.
  size_t mostBatchBytes = kMaxDocumentBytes;

  QueryContext context;
  std::optional<Reader> reader;
  std::unique_ptr<Results> results;
  // A row that did not fit into the last batch.
  std::optional<DocView> heldBack;
};

}  // namespace mayfly
