#include "server/commands/envelope.hpp"

#include <limits>

#include "core/text.hpp"

namespace mayfly {
namespace {

template <typename T>
T as(const Field& field) {
  T value{};
  readArgument({"", field.name}, field.value, value);
  return value;
}

void readTxnNumber(Envelope& envelope, const Field& field) {
  if (!field.value.is(Type::Int64)) failWrongType({"", field.name}, field.value, "long");
  envelope.txnNumber = field.value.asInt64();
}

void readMaxTime(Envelope& envelope, const Field& field) {
  if (!field.value.isNumber()) failWrongType({"", field.name}, field.value, "number");
  const int64_t millis = field.value.toExactInt64().value_or(-1);
  if (millis < 0 || millis > std::numeric_limits<int32_t>::max()) {
    fail(ErrorCode::BadValue, "maxTimeMS must be a whole number from 0 to 2147483647, not {}", describe(field.value));
  }
  envelope.maxTimeMillis = millis;
}

void readClusterTime(Envelope& envelope, const Field& field) {
  const auto gossip = as<DocView>(field);
  if (const Value time = gossip["clusterTime"]; !time.isNullish())
    envelope.clusterTime = as<Timestamp>({"$clusterTime.clusterTime", time});
}

void readReadPreference(Envelope& envelope, const Field& field) {
  const Value mode = as<DocView>(field)["mode"];
  if (mode.isMissing()) fail(ErrorCode::NoSuchKey, R"(Missing expected field "mode" in $readPreference)");
  const auto name = as<std::string_view>({"$readPreference.mode", mode});
  envelope.acceptsSecondary = name != "primary";
  for (const std::string_view known : {"primary", "primaryPreferred", "secondary", "secondaryPreferred", "nearest"}) {
    if (name == known) return;
  }
  fail(ErrorCode::FailedToParse, "Could not parse $readPreference mode '{}'", name);
}

struct EnvelopeField {
  std::string_view name;
  void (*read)(Envelope&, const Field&);
};

constexpr EnvelopeField kFields[] = {
    {"$db", [](Envelope& e, const Field& f) { e.database = as<std::string_view>(f); }},
    {"lsid", [](Envelope& e, const Field& f) { e.session = parseSessionId(as<DocView>(f)); }},
    {"$clusterTime", readClusterTime},
    {"txnNumber", readTxnNumber},
    {"$readPreference", readReadPreference},
    {"autocommit", [](Envelope& e, const Field& f) { e.autocommit = as<bool>(f); }},
    {"startTransaction", [](Envelope& e, const Field& f) { e.startTransaction = as<bool>(f); }},
    {"readConcern", [](Envelope& e, const Field& f) { e.readConcern = ReadConcern(as<DocView>(f)); }},
    {"writeConcern", [](Envelope& e, const Field& f) { e.writeConcern.emplace(as<DocView>(f)); }},
    {"maxTimeMS", readMaxTime},
    {"comment", [](Envelope&, const Field&) {}},
    {"apiVersion", [](Envelope& e, const Field& f) { e.api.version = as<std::string_view>(f); }},
    {"apiStrict", [](Envelope& e, const Field& f) { e.api.strict = as<bool>(f); }},
    {"apiDeprecationErrors", [](Envelope& e, const Field& f) { e.api.deprecationErrors = as<bool>(f); }},
};

const EnvelopeField* findField(std::string_view name) {
  for (const EnvelopeField& row : kFields) {
    if (row.name == name) return &row;
  }
  return nullptr;
}

}  // namespace

bool Envelope::hasField(std::string_view name) { return findField(name) != nullptr; }

void Envelope::read(DocView body) {
  for (const Field& field : body) {
    const EnvelopeField* row = findField(field.name);
    if (row != nullptr && !field.value.isNullish()) row->read(*this, field);
  }
  if (txnNumber && !session)
    fail(ErrorCode::InvalidOptions, "Transaction number requires a session ID to also be specified");
  if (txnNumber && *txnNumber < 0) fail(ErrorCode::InvalidOptions, "Transaction number cannot be negative");
  if (autocommit && !txnNumber)
    fail(ErrorCode::InvalidOptions, "'autocommit' field requires a transaction number to also be specified");
  if (autocommit == true) fail(ErrorCode::InvalidOptions, "Specifying autocommit=true is not allowed.");
  if (startTransaction && !autocommit)
    fail(ErrorCode::InvalidOptions, "'startTransaction' field requires 'autocommit' field to also be specified");
  if (startTransaction == false) fail(ErrorCode::InvalidOptions, "Specifying startTransaction=false is not allowed.");
}

SessionId parseSessionId(DocView lsid) {
  Uuid id;
  readArguments("lsid", lsid, {required("id", id), Argument::ignored("uid")});
  return {id};
}

}  // namespace mayfly
