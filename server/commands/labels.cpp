#include "server/commands/labels.hpp"

#include <algorithm>

#include "server/commands/admission.hpp"
#include "server/commands/call.hpp"

namespace mayfly {
namespace {

using Code = ErrorCode;

bool isOneOf(Code code, std::initializer_list<Code> codes) {
  return std::find(codes.begin(), codes.end(), code) != codes.end();
}

bool isNotPrimary(Code code) {
  return isOneOf(code, {Code::NotWritablePrimary, Code::NotPrimaryNoSecondaryOk, Code::NotPrimaryOrSecondary,
                        Code::PrimarySteppedDown, Code::InterruptedDueToReplStateChange});
}

bool isShutdown(Code code) { return code == Code::InterruptedAtShutdown || code == Code::ShutdownInProgress; }

// Here and below, some codes come only from fail points.
bool isRetryable(Code code) {
  return isNotPrimary(code) || isShutdown(code) ||
         isOneOf(code, {Code::HostUnreachable, Code::HostNotFound, Code::NetworkTimeout, Code::SocketException,
                        Code::ExceededTimeLimit, Code::ReadConcernMajorityNotAvailableYet, Code::ConnectionPoolExpired,
                        Code::ConnectionError, Code::ResourceExhausted, Code::UpdatesStillPending});
}

bool isTransient(Code code, bool endsTransaction, bool hasWriteConcernError) {
  if (isOneOf(code,
              {Code::WriteConflict, Code::LockTimeout, Code::PreparedTransactionInProgress, Code::SnapshotTooOld,
               Code::SnapshotUnavailable, Code::StaleConfig, Code::StaleEpoch, Code{250}, Code::MigrationConflict}))
    return true;
  // Once a commit may have taken effect, running the transaction again is not safe.
  if (endsTransaction) return code == Code::NoSuchTransaction && !hasWriteConcernError;
  return isRetryable(code) || code == Code::NoSuchTransaction;
}

bool isResumable(Code code) {
  return isRetryable(code) || isOneOf(code, {Code::RetryChangeStream, Code::FailedToSatisfyReadPreference,
                                             Code::StaleConfig, Code::StaleEpoch, Code::QueryPlanKilled});
}

void addErrorLabels(CommandCall& call, Code code, std::optional<Code> concernCode) {
  if (call.injectedLabels) {
    if (!call.injectedLabels.view().empty()) call.reply.add("errorLabels", ArrayView(call.injectedLabels.view()));
    return;
  }
  if (call.command == nullptr) return;
  if (call.isShed) return addOverloadLabels(call.reply);
  const bool endsTransaction = call.envelope.inTransaction() && call.command->has(kEndsTransaction);
  const bool mayRetry = isRetryable(code) || (concernCode && isRetryable(*concernCode));
  std::string_view label;
  if (call.envelope.inTransaction() && isTransient(code, endsTransaction, concernCode.has_value())) {
    label = "TransientTransactionError";
  } else if ((call.isRetryableWrite() || endsTransaction) && mayRetry) {
    label = "RetryableWriteError";
  } else if (call.readsChangeStream && isResumable(code)) {
    label = "ResumableChangeStreamError";
  } else if (code == Code::ChangeStreamFatalError || code == Code::ChangeStreamHistoryLost) {
    label = "NonResumableChangeStreamError";
  }
  if (!label.empty()) call.reply.addArray("errorLabels", [&] { call.reply.push(label); });
}

}  // namespace

void adviseDriver(CommandCall& call, ErrorCode code, DocView writeConcernError) {
  std::optional<Code> concernCode;
  if (!writeConcernError.empty()) concernCode = static_cast<Code>(writeConcernError["code"].toExactInt64().value_or(0));
  // The version does not rise on shutdown, so with it drivers would take that error for old news.
  if (isNotPrimary(code) || (concernCode && isNotPrimary(*concernCode)))
    call.reply.add("topologyVersion", call.node.topology.versionDocument().view());
  addErrorLabels(call, code, concernCode);
}

bool isStateChange(ErrorCode code) { return isNotPrimary(code) || isShutdown(code); }

bool endsBatch(const CommandCall& call, ErrorCode code) {
  if (call.envelope.inTransaction() && isTransient(code, false, false)) return true;
  return isNotPrimary(code) || isShutdown(code) ||
         isOneOf(code, {Code::Interrupted, Code::MaxTimeMSExpired, Code::ExceededTimeLimit,
                        Code::TransactionExceededLifetimeLimitSeconds});
}

}  // namespace mayfly
