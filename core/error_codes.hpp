// mongod's named error codes. A code without a name is written at its use, as ErrorCode{40324}.
#pragma once

#include <cstdint>
#include <string>

namespace mayfly {

// clang-format off
#define MAYFLY_ERROR_CODES(X) \
  X(InternalError, 1) X(BadValue, 2) X(NoSuchKey, 4) X(HostUnreachable, 6) X(HostNotFound, 7) X(UnknownError, 8) \
  X(FailedToParse, 9) X(Unauthorized, 13) X(TypeMismatch, 14) X(Overflow, 15) X(InvalidLength, 16) \
  X(ProtocolError, 17) X(AuthenticationFailed, 18) X(IllegalOperation, 20) X(EmptyArrayOperation, 21) \
  X(InvalidBSON, 22) X(AlreadyInitialized, 23) X(LockTimeout, 24) X(NamespaceNotFound, 26) X(IndexNotFound, 27) \
  X(PathNotViable, 28) X(NonExistentPath, 29) X(InvalidPath, 30) X(ConflictingUpdateOperators, 40) \
  X(CannotBackfillArray, 34) X(NotExactValueField, 111) \
  X(CursorNotFound, 43) X(NoMatchingDocument, 47) X(NamespaceExists, 48) X(MaxTimeMSExpired, 50) \
  X(DollarPrefixedFieldName, 52) X(InvalidIdField, 53) X(NotSingleValueField, 54) X(InvalidDBRef, 55) \
  X(EmptyFieldName, 56) X(DottedFieldName, 57) X(CommandNotFound, 59) X(WriteConcernFailed, 64) \
  X(ImmutableField, 66) X(CannotCreateIndex, 67) X(IndexAlreadyExists, 68) X(InvalidOptions, 72) \
  X(InvalidNamespace, 73) X(NodeNotFound, 74) X(NoReplicationEnabled, 76) X(UnknownReplWriteConcern, 79) \
  X(IndexOptionsConflict, 85) X(IndexKeySpecsConflict, 86) X(NetworkTimeout, 89) X(ShutdownInProgress, 91) \
  X(InvalidReplicaSetConfig, 93) X(NotYetInitialized, 94) X(OperationFailed, 96) X(UnsatisfiableWriteConcern, 100) \
  X(WriteConflict, 112) X(CommandNotSupported, 115) X(ConflictingOperationInProgress, 117) \
  X(DocumentValidationFailure, 121) X(NotAReplicaSet, 123) X(CommandFailed, 125) \
  X(FailedToSatisfyReadPreference, 133) X(ReadConcernMajorityNotAvailableYet, 134) X(CappedPositionLost, 136) \
  X(ExceededMemoryLimit, 146) X(StaleEpoch, 150) \
  X(DurationOverflow, 159) X(ViewDepthLimitExceeded, 165) X(CommandNotSupportedOnView, 166) \
  X(OptionNotSupportedOnView, 167) X(InvalidPipelineOperator, 168) X(CannotIndexParallelArrays, 171) \
  X(QueryPlanKilled, 175) X(PrimarySteppedDown, 189) X(InvalidIndexSpecificationOption, 197) \
  X(CannotBuildIndexKeys, 201) X(ClusterTimeFailsRateLimiter, 205) X(NoSuchSession, 206) X(InvalidUUID, 207) \
  X(IncompleteTransactionHistory, 217) X(QueryFeatureNotAllowed, 224) X(TransactionTooOld, 225) \
  X(RetryChangeStream, 234) X(CursorKilled, 237) X(NotImplemented, 238) X(SnapshotTooOld, 239) \
  X(ConversionFailure, 241) X(SnapshotUnavailable, 246) X(NoSuchTransaction, 251) X(TransactionCommitted, 256) \
  X(TransactionTooLarge, 257) X(TooManyLogicalSessions, 261) X(ExceededTimeLimit, 262) \
  X(OperationNotSupportedInTransaction, 263) X(PreparedTransactionInProgress, 267) X(ClientDisconnect, 279) \
  X(ChangeStreamFatalError, 280) X(ChangeStreamHistoryLost, 286) X(ChecksumMismatch, 288) \
  X(TransactionExceededLifetimeLimitSeconds, 290) X(NoQueryExecutionPlans, 291) \
  X(QueryExceededMemoryLimitNoDiskUseAllowed, 292) X(APIVersionError, 322) X(APIStrictError, 323) \
  X(APIDeprecationError, 324) X(APIMismatchError, 347) X(MechanismUnavailable, 334) X(CursorInUse, 143) \
  X(CannotConvertIndexToUnique, 359) X(CollectionUUIDMismatch, 361) X(TransactionTooLargeForCache, 388) \
  X(SocketException, 9001) X(NotWritablePrimary, 10107) X(BSONObjectTooLarge, 10334) X(DuplicateKey, 11000) \
  X(InterruptedAtShutdown, 11600) X(Interrupted, 11601) X(InterruptedDueToReplStateChange, 11602) \
  X(DatabaseDifferCase, 13297) X(StaleConfig, 13388) X(NotPrimaryNoSecondaryOk, 13435) \
  X(NotPrimaryOrSecondary, 13436) X(IDLDuplicateField, 40413) X(IDLFailedToParse, 40414) X(IDLUnknownField, 40415) \
  X(UnsupportedOpQueryCommand, 352) X(GraphContainsCycle, 5) X(UserNotFound, 11) X(RoleNotFound, 31) \
  X(InvalidRoleModification, 49) X(InvalidSSLConfiguration, 140) X(NewReplicaSetConfigurationIncompatible, 103) \
  X(NotSecondary, 95) X(ConfigurationInProgress, 109) X(AmbiguousIndexKeyPattern, 181) X(InvalidViewDefinition, 182) \
  X(ClientMetadataMissingField, 183) X(ClientMetadataAppNameTooLarge, 184) X(ClientMetadataDocumentTooLarge, 185) \
  X(ClientMetadataCannotBeMutated, 186) X(ViewPipelineMaxSizeExceeded, 195) X(InvalidResumeToken, 260) \
  X(IndexBuildAborted, 276) X(CurrentConfigNotCommittedYet, 308) X(MergeStageNoMatchingDocument, 13113) \
  X(OutOfDiskSpace, 14031) X(FileStreamFailed, 39) X(CallbackCanceled, 90) X(FileRenameFailed, 37) \
  X(UpdateOperationFailed, 218) X(UnsupportedFormat, 12) X(IncompatibleCollationVersion, 161) \
  X(MaxSubPipelineDepthExceeded, 232) X(TooManyDocumentSequences, 233) \
  X(MigrationConflict, 272) X(UnsatisfiableCommitQuorum, 278) X(ConnectionPoolExpired, 317) X(ConnectionError, 384) \
  X(ResourceExhausted, 402) X(UpdatesStillPending, 412) X(NotARetryableWriteCommand, 50768)
// clang-format on

enum class ErrorCode : int32_t {
  Ok = 0,
#define MAYFLY_ENUMERATOR(name, number) name = (number),
  MAYFLY_ERROR_CODES(MAYFLY_ENUMERATOR)
#undef MAYFLY_ENUMERATOR
};

// The reply's `codeName`: the name, or "Location" and the number.
std::string codeName(ErrorCode code);

}  // namespace mayfly
