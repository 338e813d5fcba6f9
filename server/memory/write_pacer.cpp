#include "server/memory/write_pacer.hpp"

#include <algorithm>

#include "server/memory/history_relief.hpp"
#include "server/node.hpp"

namespace mayfly {
namespace {

// A batch of writes that adds no more than this is taken for marks.
constexpr size_t kSmallGrowthBytes = size_t{64} * 1024;
// Weighing the history takes a while, so it is done once for each such share of the limit.
constexpr int64_t kChecksPerLimit = 256;
// For a member that has stopped. After a few such waits the history has passed it.
constexpr int64_t kLongestWaitMillis = 500;

}  // namespace

void WritePacer::reserve(size_t bytes) {
  node_.memory.reserve(bytes);
  reservedBytes_ += bytes;
}

void WritePacer::release(size_t bytes) {
  bytes = std::min(bytes, reservedBytes_);
  if (bytes > 0) node_.memory.release(bytes);
  reservedBytes_ -= bytes;
}

void WritePacer::admit(Operation& operation, std::span<const RecordWrite> writes) {
  size_t before = 0;
  size_t after = 0;
  size_t rewritten = 0;
  for (const RecordWrite& write : writes) {
    before += write.before.size();
    after += write.after.size();
    if (write.before) rewritten += write.after.size();
  }
  // Deletes always pass.
  if (after == 0) return;
  if (rewritten > 0 && spendOnHistory(rewritten)) makeRoom(operation);
  const size_t growth = after - std::min(before, after);
  node_.memory.require(growth, growth <= kSmallGrowthBytes ? Urgency::Draining : Urgency::UnderWay);
  release(withRounding(after));
}

void WritePacer::noteReplayed(size_t bytes) {
  if (spendOnHistory(bytes)) relieveUrgentShortage(node_);
}

bool WritePacer::spendOnHistory(size_t bytes) {
  node_.memory.spend(bytes);
  uncheckedBytes_ += bytes;
  if (static_cast<int64_t>(uncheckedBytes_) < node_.memory.marks().limit / kChecksPerLimit) return false;
  uncheckedBytes_ = 0;
  return true;
}

void WritePacer::makeRoom(Operation& operation) {
  if (!isMemoryFull(node_)) return;
  // History goes only up to the commit point, and a secondary that it passed would need a whole copy of the data.
  node_.replica.acknowledgements().awaitFollowers(operation, Instant::now().plusMillis(kLongestWaitMillis));
  relieveUrgentShortage(node_);
}

}  // namespace mayfly
