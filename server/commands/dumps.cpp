// Commands about the data as a whole: snapshot files, and the hash by which members are compared.
#include <fmt/format.h>
#include <openssl/evp.h>
#include <unistd.h>

#include <filesystem>
#include <set>

#include "replication/dumper.hpp"
#include "server/commands/call.hpp"

namespace mayfly {
namespace {

class Md5 {
 public:
  Md5() { EVP_DigestInit(context_.get(), EVP_md5()); }
  void add(std::string_view bytes) { EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()); }
  std::string finishAsHex() {
    std::array<unsigned char, 16> digest{};
    EVP_DigestFinal(context_.get(), digest.data(), nullptr);
    return fmt::format("{:02x}", fmt::join(digest, ""));
  }

 private:
  std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context_{EVP_MD_CTX_new(), EVP_MD_CTX_free};
};

// In the order of `_id`, as mongod hashes them.
std::string hashOf(const Collection& collection, Operation& operation) {
  Md5 hash;
  for (auto at = collection.indexes().front().entries().first(); at.valid(); at.next()) {
    const Document& document = *collection.records().find(at.key().record);
    operation.tickBytes(document.size());
    hash.add(document.view().bytes());
  }
  return hash.finishAsHex();
}

void dbHash(CommandCall& call) {
  ArrayView given;
  call.read({{"collections", given}});
  std::set<std::string_view> wanted;
  for (const Value name : given) {
    if (!name.isString()) failWrongType({"dbHash", "collections"}, name, "string");
    wanted.insert(name.asString());
  }
  const auto snapshot = call.readSnapshot();
  std::vector<const Collection*> collections = snapshot->collectionsOf(call.database);
  std::erase_if(collections, [&](const Collection* collection) {
    return !wanted.empty() && !wanted.contains(collection->schema().ns.collection());
  });
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  Builder& reply = call.reply;
  reply.add("host", fmt::format("{}:{}", host.data(), call.node.topology.port()));
  Md5 whole;
  reply.addObject("collections", [&] {
    for (const Collection* collection : collections) {
      const std::string hash = hashOf(*collection, call.operation);
      whole.add(hash);
      reply.add(collection->schema().ns.collection(), hash);
    }
  });
  reply.addArray("capped", [&] {
    for (const Collection* collection : collections) {
      if (collection->schema().capped) reply.push(collection->schema().ns.collection());
    }
  });
  reply.addObject("uuids", [&] {
    for (const Collection* collection : collections)
      reply.add(collection->schema().ns.collection(), collection->schema().uuid);
  });
  reply.add({{"md5", whole.finishAsHex()},
             {"timeMillis", Value::narrowest(Instant::now().millisSince(call.operation.started()))}});
}

void dumpNow(CommandCall& call) {
  Flag waits;
  call.read({{"wait", waits}});
  Dumper* dumper = call.node.dumper;
  if (dumper == nullptr) fail(ErrorCode::InvalidOptions, "There is no folder for snapshot files: start with --dbpath");
  if (!waits) return call.reply.add("status", dumper->startDump() ? "started" : "alreadyRunning");
  dumper->dumpNow(call.operation);
  call.reply.add("status", "completed");
}

void dumpStatus(CommandCall& call) {
  call.read({});
  Builder& reply = call.reply;
  reply.add("enabled", call.node.dumper != nullptr);
  if (call.node.dumper == nullptr) return;
  const Dumper::Status status = call.node.dumper->status();
  reply.add({{"dir", std::filesystem::path(status.file).parent_path().string()},
             {"intervalMs", status.intervalSeconds * 1000},
             {"schedulerRunning", status.intervalSeconds > 0},
             {"lastDumpMs", status.finishedAt.value_or(Date()).millis},
             {"running", status.isRunning},
             {"dumps", status.dumps}});
  if (status.finishedAt) {
    reply.add({{"file", status.file}, {"bytes", status.bytes}, {"durationMs", status.millis}});
    addOpTime(reply, "opTime", status.position);
  }
  if (status.failure) reply.add("lastError", status.failure->message());
}

constexpr Command kCommands[] = {
    {"dbHash", dbHash, kAnyReadConcern | kSnapshotReads},
    {"dumpNow", dumpNow},
    {"dumpStatus", dumpStatus},
};

}  // namespace

Commands dumpCommands() { return kCommands; }

}  // namespace mayfly
