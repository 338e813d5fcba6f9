#include "server/commands/gate.hpp"

#include "server/commands/admission.hpp"
#include "server/commands/authorization.hpp"
#include "server/commands/call.hpp"
#include "server/commands/faults.hpp"
#include "server/commands/labels.hpp"
#include "server/commands/pauses.hpp"
#include "server/commands/recording.hpp"
#include "server/commands/replicated.hpp"
#include "server/commands/replies.hpp"
#include "server/commands/stable_api.hpp"
#include "server/state/meters.hpp"

namespace mayfly {
namespace {

using Level = ReadConcern::Level;

// Drivers hang up on a message that is larger than `hello` says. This leaves room for what the gate adds.
constexpr size_t kLargestReply = kMaxMessageBytes - 64 * 1024;

Document withSequencesInBody(const Invocation& request) {
  Builder body;
  body.addAll(request.body);
  for (const DocumentSequence& sequence : request.sequences) body.addArrayOf(sequence.name, sequence.documents);
  return Document(body.finish());
}

void identify(CommandCall& call) {
  const std::string_view name = call.body.first().name;
  const Command* command = findCommand(name);
  const bool isLegacy = call.request.framing.isLegacyQuery;
  if (isLegacy && (command == nullptr || !command->has(kHandshake))) {
    fail(ErrorCode::UnsupportedOpQueryCommand,
         "Unsupported OP_QUERY command: {}. The client driver may require an upgrade.", name);
  }
  if (command == nullptr || (command->has(kTestOnly) && call.node.parameters.enableTestCommands == 0)) {
    fail(ErrorCode::CommandNotFound, "no such command: '{}'", name);
  }
  call.command = command;
  identifyCaller(call);
  call.envelope.read(call.body);
  bindEnvelope(call);
  if (!isLegacy && !call.envelope.database) fail(ErrorCode{40571}, "OP_MSG requests require a $db argument");
  const std::string_view database = call.envelope.database.value_or(call.request.legacyDatabase);
  checkDatabaseName(database);
  call.database = database;
}

void checkTransactionRules(const CommandCall& call) {
  const Command& command = *call.command;
  const Envelope& envelope = call.envelope;
  if (!command.has(kInTransactions | kEndsTransaction)) {
    fail(ErrorCode::OperationNotSupportedInTransaction, "Cannot run '{}' in a multi-document transaction.",
         command.name);
  }
  if (call.database == "config" || call.database == "local") {
    fail(ErrorCode::OperationNotSupportedInTransaction,
         "Cannot run command against the '{}' database in a transaction.", call.database);
  }
  if (envelope.writeConcern && !command.has(kEndsTransaction))
    fail(ErrorCode::InvalidOptions, "writeConcern is not allowed within a multi-statement transaction");
  if (!envelope.startTransaction && !envelope.readConcern.isEmpty()) {
    fail(ErrorCode::InvalidOptions, "Only the first command in a transaction may specify a readConcern");
  }
  if (envelope.readConcern.level == Level::Available || envelope.readConcern.level == Level::Linearizable) {
    fail(ErrorCode::InvalidOptions,
         "The readConcern level must be either 'local' (default), 'majority' or 'snapshot' in order to run in a "
         "transaction");
  }
  if (envelope.startTransaction && command.has(kEndsTransaction | kAwaitsData)) {
    fail(ErrorCode::OperationNotSupportedInTransaction,
         "Cannot run '{}' as the first operation in a multi-document transaction.", command.name);
  }
}

void checkPlainRules(const CommandCall& call) {
  const Command& command = *call.command;
  const Envelope& envelope = call.envelope;
  if (envelope.txnNumber && !command.has(kRetryable)) {
    fail(ErrorCode::NotARetryableWriteCommand,
         "txnNumber may only be provided for multi-document transactions and retryable write commands. "
         "autocommit:false was not provided, and {} is not a retryable write command.",
         command.name);
  }
  if (envelope.writeConcern && !command.has(kWrites | kMayWrite))
    fail(ErrorCode::InvalidOptions, "Command does not support writeConcern");
  if (!envelope.readConcern.isLocal() &&
      !command.has(envelope.readConcern.level == Level::Snapshot ? kSnapshotReads : kAnyReadConcern)) {
    fail(ErrorCode::InvalidOptions, "Command {} does not support this readConcern level", command.name);
  }
}

void enterSession(CommandCall& call) {
  const Envelope& envelope = call.envelope;
  if (!envelope.session) return;
  if (!envelope.txnNumber) return call.node.sessions.touch(*envelope.session);
  Sessions::Lease& lease = call.session.emplace(call.node.sessions, *envelope.session, call.operation);
  lease.enterTerm(call.term);
  if (lease.state().transaction && Instant::now() >= lease.state().deadline) lease.abort();
  if (!envelope.inTransaction()) {
    lease.beginRetryableWrite(*envelope.txnNumber);
    return call.live.makeRetryable(*envelope.session, *envelope.txnNumber);
  }
  if (envelope.startTransaction) {
    lease.beginTransaction(*envelope.txnNumber, envelope.api, [&] { return call.readSnapshot(); });
    lease.state().readsLocal = envelope.readConcern.isLocal();
  } else {
    lease.continueTransaction(*envelope.txnNumber, envelope.api, call.command->name == "commitTransaction");
  }
  // A commit that outlasts the transaction's lifetime, waiting for its write concern, has not failed.
  if (call.command->has(kEndsTransaction)) return;
  if (lease.state().transaction && lease.state().deadline < call.operation.deadline()) {
    call.operation.setDeadline(lease.state().deadline, ErrorCode::TransactionExceededLifetimeLimitSeconds);
  }
}

void admitAndRun(CommandCall& call, bool& entered) {
  const Command& command = *call.command;
  const Envelope& envelope = call.envelope;
  const bool endsOnDisconnect = command.has(kReads | kHandshake) && !call.writesResults();
  const Client::Busy busy(call.client, {&call.operation, call.node.clients.newOperationId(), call.body, call.database,
                                        envelope.session, endsOnDisconnect});
  if (!command.has(kReads | kRetryable)) call.node.counters.commands.add();
  checkStableApi(call);
  envelope.inTransaction() ? checkTransactionRules(call) : checkPlainRules(call);
  if (command.has(kAdminOnly) && call.database != "admin")
    fail(ErrorCode::Unauthorized, "{} may only be run against the admin database.", command.name);
  authorize(call);
  checkRole(call);
  if (envelope.clusterTime) call.node.engine.clock().advanceTo(*envelope.clusterTime);
  if (const int64_t millis = envelope.maxTimeMillis.value_or(0); millis > 0 && !command.has(kAwaitsData)) {
    limitTime(call, call.operation.started().plusMillis(millis));
  }
  refusePausedConsumer(call);
  admitToMemory(call);
  injectCommandFault(call);
  awaitClusterTime(call);
  enterSession(call);
  entered = true;
  call.operation.checkInterrupt();
  command.run(call);
  if (call.reply.size() > kLargestReply)
    fail(ErrorCode::BSONObjectTooLarge, "The reply of {} bytes does not fit into a message", call.reply.size());
  if (envelope.readConcern.level == Level::Linearizable) confirmLinearizable(call);
}

// Also an ending that finds no transaction open waits: until this member's history has committed, another primary's
// commit may yet stand, and a driver that is told otherwise would run the transaction a second time.
bool waitsForConcern(const CommandCall& call, bool entered, const std::optional<Error>& failure) {
  if (!call.session || !call.command->has(kEndsTransaction)) return entered && !call.command->has(kEndsTransaction);
  return call.envelope.inTransaction() && !(failure && failure->code() == ErrorCode::TransactionTooOld);
}

// A causal session's next read waits for it, so after a majority read it must not be past the commit point.
Timestamp operationTimeOf(const CommandCall& call) {
  const Engine& engine = call.node.engine;
  if (call.live.hasWritten()) return engine.latest()->position.timestamp;
  if (call.atClusterTime) return *call.atClusterTime;
  return (call.hasReadCommitted ? engine.committed() : engine.latest())->position.timestamp;
}

void addTimes(const CommandCall& call) {
  if (call.node.topology.isStandalone() || !call.node.topology.hasData()) return;
  constexpr char kUnsigned[20] = {};
  const Timestamp operationTime = operationTimeOf(call);
  Builder& reply = call.reply;
  reply.addObject("$clusterTime", [&] {
    reply.add("clusterTime", call.node.engine.clock().now());
    reply.addObject("signature", {{"hash", Value(Type::Binary, {kUnsigned, sizeof kUnsigned})}, {"keyId", int64_t{0}}});
  });
  reply.add("operationTime", operationTime);
}

}  // namespace

Document runCommand(Node& node, Client& client, Operation& operation, const Invocation& invocation, Builder& reply) {
  CommandCall call(node, client, operation, invocation, reply);
  Document foldedBody;
  std::optional<Error> failure;
  bool entered = false;
  try {
    identify(call);
    if (!invocation.sequences.empty() && !call.command->has(kTakesSequences))
      call.body = (foldedBody = withSequencesInBody(invocation)).view();
    admitAndRun(call, entered);
  } catch (const Error& error) {
    failure = error;
  } catch (const std::bad_alloc&) {
    failure.emplace(ErrorCode::ExceededMemoryLimit, "the server has run out of memory");
  }
  if (entered && call.envelope.inTransaction() && (failure || call.hadWriteError)) call.session->abort();
  const bool hasConcern = waitsForConcern(call, entered, failure);
  call.session.reset();
  call.pacer.endReservation();
  if (call.command != nullptr) auditCommand(call, failure ? &*failure : nullptr);
  if (call.hangsUp) throw HangUp();

  if (failure) {
    // A client that wants no reply would otherwise go on writing to a node that takes no writes.
    if (!invocation.framing.expectsReply && failure->code() == ErrorCode::NotWritablePrimary) throw HangUp();
    reply.clear();
    addCommandError(reply, *failure);
    call.streamCommand = {};
  }
  const Document concernError = hasConcern ? awaitWriteConcern(call, failure ? &*failure : nullptr) : Document();
  reply.add("writeConcernError", concernError.value());
  if (concernError && node.meters != nullptr) ++node.meters->writeConcernErrors;
  if (!failure && !reply.finish().has("ok")) reply.add("ok", 1.0);
  if (failure || concernError) adviseDriver(call, failure ? failure->code() : ErrorCode::Ok, concernError.view());
  addTimes(call);
  if (call.command != nullptr) recordOperation(call, failure ? &*failure : nullptr);
  return std::move(call.streamCommand);
}

}  // namespace mayfly
