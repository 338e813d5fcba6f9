#include "server/state/cursor.hpp"

namespace mayfly {
namespace {

bool awaitMore(Results& results, Instant until) {
  try {
    // A stream that is woken again and again by events it filters out still has to answer in time.
    return results.isTailing() && Instant::now() < until && results.await(until);
  } catch (const Error& error) {
    // A closed socket ends only the wait. The cursor stays usable from another connection.
    if (error.code() != ErrorCode::ClientDisconnect) throw;
    return false;
  }
}

}  // namespace

void Cursor::suspend() {
  context.operation = nullptr;
  if (reader && !atClusterTime) reader->suspend();
}

void Cursor::resume(Operation& operation, Ref<const Snapshot> latest) {
  context.operation = &operation;
  if (reader && !atClusterTime) reader->resume(std::move(latest));
}

bool Cursor::addBatch(Builder& out, std::string_view name, std::optional<int64_t> count, std::optional<Instant> until) {
  bool ranDry = false;
  out.addArray(name, [&] {
    const size_t start = out.size();
    for (int64_t added = 0; added != count.value_or(-1); ++added) {
      Row row{heldBack.value_or(DocView())};
      while ((added == 0 && results->isWithheld()) || (!heldBack && !results->next(row))) {
        ranDry = added > 0 || !until || !awaitMore(*results, *until);
        if (ranDry) return;
      }
      const size_t bytes = row.document.size();
      if (bytes > kMaxCommandBytes) {
        fail(ErrorCode::BSONObjectTooLarge, "BSONObj size: {} is invalid. Size must be between 0 and {}(16MB)", bytes,
             kMaxCommandBytes);
      }
      // A source keeps its last row alive until it is asked for the next.
      heldBack = row.document;
      if (added > 0 && out.size() - start + bytes > mostBatchBytes) return;
      context.operation->tickBytes(bytes);
      out.push(row.document);
      heldBack.reset();
    }
  });
  results->endBatch(out, heldBack.has_value());
  return heldBack || (!results->isExhausted() && (!ranDry || results->isTailing()));
}

}  // namespace mayfly
