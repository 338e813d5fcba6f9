// bulkWrite: inserts, updates and deletes on several collections, with a cursor of their results.
#include "query/catalog/collection_options.hpp"
#include "server/commands/replies.hpp"
#include "server/commands/write_batch.hpp"
#include "server/wire/statements.hpp"

namespace mayfly {
namespace {

constexpr std::string_view kOps = "bulkWrite.ops";

struct BulkOperation {
  int64_t target = 0;
  // Set for an insert.
  std::optional<DocView> document;
  Statement statement;
};

BulkOperation readOperation(DocView fields) {
  BulkOperation op;
  Statement& s = op.statement;
  const std::string_view kind = fields.first().name;
  const Argument target = required(kind, op.target).atLeast(0);
  if (kind == "insert") {
    readArguments(kOps, fields, {target, required("document", op.document)});
  } else if (kind == "update") {
    readArguments(kOps, fields,
                  {target,
                   required("filter", s.filter),
                   required("updateMods", s.update),
                   {"multi", s.multi},
                   {"upsert", s.upsert},
                   {"arrayFilters", s.arrayFilters},
                   {"collation", s.collation},
                   {"hint", s.hint},
                   {"sort", s.sort},
                   {"constants", s.constants}});
  } else if (kind == "delete") {
    readArguments(
        kOps, fields,
        {target, required("filter", s.filter), {"multi", s.multi}, {"collation", s.collation}, {"hint", s.hint}});
  } else {
    fail(ErrorCode::IDLUnknownField, "BSON field 'bulkWrite.{}' is an unknown field.", kind);
  }
  s.check();
  return op;
}

class BulkWrite {
 public:
  explicit BulkWrite(CommandCall& call) : call_(call), batch_(call) {
    std::optional<ArrayView> ops;
    std::optional<ArrayView> nsInfo;
    DocView cursor;
    call.read({{"ops", ops},
               {"nsInfo", nsInfo},
               {"ordered", batch_.ordered},
               {"errorsOnly", errorsOnly_},
               {"cursor", cursor},
               {"let", batch_.let},
               {"bypassDocumentValidation", batch_.bypassValidation},
               {"bypassEmptyTsReplacement", batch_.keepEmptyTimestamps}});
    batchSize_ = readBatchSize(cursor);
    const std::vector<DocView> written = call.documents("ops", ops);
    WriteBatch::checkSize(written.size());
    for (const DocView fields : written) operations_.push_back(readOperation(fields));
    for (const DocView fields : call.documents("nsInfo", nsInfo)) {
      std::string_view ns;
      readArguments("bulkWrite.nsInfo", fields,
                    {required("ns", ns),
                     {"collectionUUID", uuids_.emplace_back()},
                     Argument::unsupported("encryptionInformation")});
      checkWritableNamespace(targets_.emplace_back(Namespace::parse(ns)));
    }
    for (const BulkOperation& op : operations_) {
      if (static_cast<size_t>(op.target) >= targets_.size())
        fail(ErrorCode::BadValue, "A bulkWrite operation has the invalid nsInfo index {}", op.target);
    }
  }

  void run() {
    for (bool goesOn = true; goesOn && next_ < operations_.size();) {
      batch_.collectionUuid = uuids_[operations_[next_].target];
      try {
        operations_[next_].document ? insertRun() : modify();
      } catch (const Error& error) {
        goesOn = batch_.survives(error);
        addFailure(error);
      }
    }
    if (call_.envelope.writeConcern && call_.envelope.writeConcern->isUnacknowledged()) results_.clear();
    addFirstBatch(call_, "$cmd.bulkWrite", std::move(results_), batchSize_);
    call_.reply.add({{"nErrors", Value::narrowest(errors_)},
                     {"nInserted", Value::narrowest(inserted_)},
                     {"nMatched", Value::narrowest(matched_)},
                     {"nModified", Value::narrowest(modified_)},
                     {"nUpserted", Value::narrowest(upserted_)},
                     {"nDeleted", Value::narrowest(deleted_)}});
    batch_.addTrailer();
  }

 private:
  bool isUpdate() const { return !operations_[next_].statement.update.isMissing(); }

  // Consecutive inserts into one collection share their commits.
  void insertRun() {
    const int64_t target = operations_[next_].target;
    std::vector<DocView> documents;
    for (size_t at = next_; at < operations_.size() && documents.size() < kMostWritesPerCommit * 4; ++at) {
      const BulkOperation& op = operations_[at];
      if (!op.document || op.target != target) break;
      documents.push_back(*op.document);
    }
    const InsertOutcome outcome = batch_.insert(targets_[target], documents, next_);
    inserted_ += static_cast<int64_t>(outcome.inserted);
    for (size_t i = 0; i < outcome.inserted; ++i) addSuccess(1, {});
    if (outcome.error) throw Error(*outcome.error);
  }

  void modify() {
    const BulkOperation& op = operations_[next_];
    const ModifyResult result = batch_.modify(targets_[op.target], op.statement, next_);
    (isUpdate() ? matched_ : deleted_) += result.matched;
    modified_ += isUpdate() ? result.modified : 0;
    upserted_ += result.upserted ? 1 : 0;
    addSuccess(result.upserted ? 1 : result.matched, result);
  }

  void addSuccess(int64_t affected, const ModifyResult& result) {
    if (!errorsOnly_) {
      results_.push_back(Document::of({{"ok", 1.0},
                                       {"idx", static_cast<int32_t>(next_)},
                                       {"n", Value::narrowest(affected)},
                                       {"nModified", isUpdate() ? Value::narrowest(result.modified) : Value()},
                                       {"upserted", result.upserted.value()}}));
    }
    ++next_;
  }

  void addFailure(const Error& error) {
    Builder out;
    out.add({{"ok", 0.0}, {"idx", static_cast<int32_t>(next_)}});
    batch_.addError(out, error);
    out.add({{"n", 0}, {"nModified", isUpdate() ? Value(0) : Value()}});
    results_.emplace_back(out.finish());
    ++errors_;
    ++next_;
  }

  CommandCall& call_;
  WriteBatch batch_;
  std::vector<BulkOperation> operations_;
  std::vector<Namespace> targets_;
  std::vector<std::optional<Uuid>> uuids_;
  bool errorsOnly_ = false;
  std::optional<int64_t> batchSize_;
  size_t next_ = 0;
  std::vector<Document> results_;
  int64_t errors_ = 0, inserted_ = 0, matched_ = 0, modified_ = 0, upserted_ = 0, deleted_ = 0;
};

void bulkWrite(CommandCall& call) { BulkWrite(call).run(); }

bool mayBulkWrite(const AccessRequest& request) {
  std::vector<Target> targets;
  forEachStatement(request.body, request.sequences, "nsInfo",
                   [&](DocView info) { targets.push_back(Target::named(textOf(info["ns"]))); });
  std::vector<Actions> actions(targets.size(), request.bypassing());
  forEachStatement(request.body, request.sequences, "ops", [&](DocView op) {
    const auto [kind, number] = op.first();
    const Actions needed = neededIf(kind == "insert", "insert") | neededIf(kind == "update", "update") |
                           neededIf(kind == "delete", "remove") | neededIf(op["upsert"], "insert");
    if (needed.empty()) return;
    int64_t at = 0;
    readArgument({kOps, kind}, number, at);
    if (at >= 0 && at < std::ssize(targets)) actions[at] = actions[at] | needed;
  });
  for (size_t at = 0; at < targets.size(); ++at) {
    if (!request.may(targets[at], actions[at])) return false;
  }
  return true;
}

constexpr Command kCommands[] = {{"bulkWrite", bulkWrite, mayBulkWrite,
                                  kAdminOnly | kStable | kWrites | kRetryable | kInTransactions | kTakesSequences}};

}  // namespace

Commands bulkWriteCommands() { return kCommands; }

}  // namespace mayfly
