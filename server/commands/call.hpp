// CommandCall: one command on its way from the gate to its reply. Belongs to that command's operation.
#pragma once

#include <optional>
#include <span>

#include "core/arguments.hpp"
#include "query/write/write_target.hpp"
#include "server/commands/command.hpp"
#include "server/commands/envelope.hpp"
#include "server/commands/gate.hpp"
#include "server/memory/write_pacer.hpp"
#include "server/node.hpp"
#include "storage/live_workspace.hpp"

namespace mayfly {

enum class Verbosity : uint8_t { QueryPlanner, ExecutionStats, AllPlansExecution };

struct CommandCall {
  CommandCall(Node& server, Client& sender, Operation& running, const Invocation& invocation, Builder& out)
      : node(server),
        client(sender),
        operation(running),
        request(invocation),
        body(invocation.body),
        reply(out),
        pacer(server),
        live(server.engine, &pacer) {}
  // For a command that `outer` runs as a part of itself, and that passes no gate. Its envelope is empty.
  CommandCall(const CommandCall& outer, std::string_view innerDatabase, DocView innerBody, Builder& out);

  // Reads the command's own fields, and refuses any that neither they nor the envelope know.
  void read(std::initializer_list<Argument> arguments) const;
  // The documents of a field that was given as `inBody`, or else as a document sequence. Throws if it is neither.
  std::vector<DocView> documents(std::string_view field, std::optional<ArrayView> inBody) const;
  // The collection that the command's first field names.
  Namespace ns() const;
  // Whether it is an aggregation that ends in $out or $merge.
  bool writesResults() const;

  // Both are true while login is off. `user` made a cursor, or runs an operation.
  bool may(const Target& target, Actions actions) const {
    return caller == nullptr || caller->privileges.allows(target, actions);
  }
  bool owns(const User* user) const { return caller == nullptr || (user != nullptr && user->isSameAs(*caller)); }
  // Whose sessions it names.
  const UserDigest& owner() const { return caller != nullptr ? caller->digest : kAnonymous; }
  // Logs the client in, or with null out.
  void changeUser(std::shared_ptr<const User> user);

  bool isRetryableWrite() const { return envelope.txnNumber && !envelope.inTransaction(); }
  // What this retryable write has committed before. Null if nothing, or if it is no retryable write.
  Ref<const SessionRecord> earlierAttempt() const;
  // Null outside a transaction.
  Transaction* transaction() const { return session ? session->state().transaction.get() : nullptr; }
  // The data that the read concern, or the transaction, asks for.
  Ref<const Snapshot> readSnapshot();
  Workspace& workspace() { return transaction() != nullptr ? static_cast<Workspace&>(*transaction()) : live; }
  WriteTarget writeTarget(Namespace target);
  // Sets a context's collation and variables. `collection` may be null.
  void prepare(QueryContext& context, const Collection* collection, std::optional<DocView> collation,
               DocView let = {}) const;

  Node& node;
  Client& client;
  Operation& operation;
  const Invocation& request;
  DocView body;
  Builder& reply;

  const Command* command = nullptr;
  // Whose privileges count. Null while login is off.
  const User* caller = nullptr;
  Envelope envelope;
  std::string_view database;
  // The term in which this member was primary as the command came in, or else zero.
  int64_t term = 0;
  // Held if the command has a `txnNumber`.
  std::optional<Sessions::Lease> session;
  WritePacer pacer;
  LiveWorkspace live;
  // Set while the command is being explained rather than run.
  std::optional<Verbosity> explain;

  // What the handler tells the gate.
  std::optional<Timestamp> atClusterTime;
  OperationFigures figures;
  bool hasReadCommitted = false;
  bool hadWriteError = false;
  bool readsChangeStream = false;
  bool hangsUp = false;
  // Refused for lack of memory, before it had any effect.
  bool isShed = false;
  // An array from a fail point, which replaces the labels that the error would have.
  Document injectedLabels;
  // The command whose reply follows unasked, in an exhaust stream.
  Document streamCommand;
};

// Empty if it names none. The command need not have been checked.
std::string_view collectionNamedBy(DocView command);
// Throws unless it is absent, an index's name or a key pattern.
void checkHint(Value hint);

}  // namespace mayfly
