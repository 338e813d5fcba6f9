// Updates, upserts and deletes. One path serves them all, with or without a transaction.
//
// Records are found on a snapshot, without the writer lock. One that has changed by the time of the commit is
// matched and updated again, so no update is lost and none is applied to a document that no longer matches.
#pragma once

#include "query/plan/query_request.hpp"
#include "query/update/update.hpp"
#include "query/write/write_target.hpp"

namespace mayfly {

class Plan;

struct ModifyRequest {
  enum class Image : uint8_t { None, Before, After };

  // With a filter.
  QueryRequest query;
  // Null for a delete.
  Update* update = nullptr;
  bool multi = false;
  bool upsert = false;
  // Which version of the document the reply needs.
  Image image = Image::None;
  // Set for a retryable write.
  std::optional<int32_t> statement;
  // If set, it is shown each search once that has ended.
  std::function<void(const Plan&)> onSearched;
};

struct ModifyResult {
  // What a statement that is being retried gave the first time.
  static ModifyResult repeat(const StatementResult& recorded);

  int64_t matched = 0;
  int64_t modified = 0;
  // {_id} of the document that an upsert inserted.
  Document upserted;
  Document image;
};

ModifyResult modifyDocuments(const WriteTarget& target, const ModifyRequest& request, QueryContext& context);

}  // namespace mayfly
