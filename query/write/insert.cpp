#include "query/write/insert.hpp"

namespace mayfly {

InsertOutcome insertDocuments(const WriteTarget& target, std::span<const DocView> documents,
                              std::optional<int32_t> firstStatement) {
  InsertOutcome outcome;
  std::vector<RecordWrite> writes;
  std::vector<StatementResult> results;
  // Batches start small and grow, so that a run of duplicates does not prepare a full batch for each.
  for (size_t batchSize = 1; outcome.inserted < documents.size() && !outcome.error;
       batchSize = std::min(batchSize * 4, kMostWritesPerCommit)) {
    writes.clear();
    results.clear();
    Ref<const Schema> schema;
    try {
      for (size_t at = outcome.inserted, bytes = 0;
           at < documents.size() && writes.size() < batchSize && bytes < kMostBytesPerCommit; ++at) {
        Document stored = target.prepareInsert(documents[at]);
        if (!schema) schema = target.schemaForInsert();
        target.validate(*schema, {}, stored.view());
        bytes += stored.size();
        writes.emplace_back(*schema, 0, Document(), std::move(stored));
        if (firstStatement) results.push_back({*firstStatement + static_cast<int32_t>(at), true});
      }
    } catch (const Error& error) {
      outcome.error = error;
    }
    if (writes.empty()) break;
    try {
      WriteOutcome written = target.workspace.write(target.operation, schema, writes, results);
      outcome.inserted += written.applied;
      // A stale write is prepared again, and so is any failure behind it.
      if (written.applied < writes.size()) outcome.error = std::move(written.duplicate);
    } catch (const Error& error) {
      outcome.error = error;
    }
  }
  return outcome;
}

}  // namespace mayfly
