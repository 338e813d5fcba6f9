// Log entries as bytes: docs/formats.md has the layout. A block of them shares a table of schemas.
// Each object is for one thread.
#pragma once

#include <functional>
#include <map>
#include <optional>

#include "replication/format/bytes.hpp"
#include "storage/log_keeper.hpp"

namespace mayfly {

// Turns a collection's options and index specifications back into a schema. The query language supplies it.
// Called from several threads.
using SchemaRestorer =
    std::function<Ref<const Schema>(const Namespace&, const Uuid&, DocView options, ArrayView indexSpecs)>;

// Gives equal bytes the same Schema.
class SchemaReader {
 public:
  explicit SchemaReader(const SchemaRestorer& restore) : restore_(restore) {}

  // `data` may be null, and then has no collection.
  Ref<const Schema> read(std::string_view bytes, const Snapshot* data);

 private:
  const SchemaRestorer& restore_;
  std::map<std::string, Ref<const Schema>, std::less<>> known_;
};

void putSchema(ByteWriter& out, const Schema& schema);
void putSessionRecord(ByteWriter& out, const SessionRecord& record);
Ref<SessionRecord> readSessionRecord(ByteReader& in);

enum class EntryForm : uint8_t {
  ToApply,  // for a reader that has the data before them, so without what that data holds
  History,  // whole
};

void putEntries(ByteWriter& out, std::span<const Ref<const LogEntry>> entries, EntryForm form, uint8_t format);

// Applies to `base` those of a block's entries that follow it. Nothing, at once, if that would mean indexing more
// than `mostIndexed` records. Throws if the block is malformed or does not fit.
std::optional<ReceivedEntries> applyEntries(std::string_view block, const Snapshot& base, SchemaReader& schemas,
                                            size_t mostIndexed);
// `data` is later than the entries, and lends them the documents that it still holds.
LogEntries readHistory(std::string_view block, const Snapshot& data, SchemaReader& schemas);

}  // namespace mayfly
