#include "server/state/parameters.hpp"

#include <algorithm>
#include <charconv>
#include <limits>

#include "config/memory_limit.hpp"
#include "config/values.hpp"
#include "core/builder.hpp"
#include "core/error.hpp"
#include "core/text.hpp"

namespace mayfly {
namespace {

using P = Parameters;

// Some seconds of a worker's time, which nothing can interrupt.
constexpr int64_t kMostIterations = 10'000'000;
constexpr std::string_view kLoginMechanisms[] = {"MONGODB-X509", "SCRAM-SHA-1", "SCRAM-SHA-256"};

// 0 if there is none.
int64_t bitOfMechanism(std::string_view name) {
  const auto* found = std::ranges::find(kLoginMechanisms, name);
  return found != std::end(kLoginMechanisms) ? int64_t{1} << (found - kLoginMechanisms) : 0;
}

int64_t parseMechanisms(std::string_view list) {
  int64_t bits = 0;
  for (const std::string& name : splitList(list)) {
    if (bitOfMechanism(name) == 0) fail(ErrorCode::BadValue, "The login mechanism '{}' is not supported", name);
    bits |= bitOfMechanism(name);
  }
  return bits;
}

// A value only views its bytes, so each of the lists is kept for good.
ArrayView listMechanisms(int64_t bits) {
  static const auto kLists = [] {
    std::array<Builder, size_t{1} << std::size(kLoginMechanisms)> builders;
    std::vector<Document> lists;
    for (Builder& list : builders) {
      for (const std::string_view name : kLoginMechanisms) {
        if ((std::ssize(lists) & bitOfMechanism(name)) != 0) list.push(name);
      }
      lists.emplace_back(list.finish());
    }
    return lists;
  }();
  return ArrayView(kLists.at(static_cast<size_t>(bits)).view());
}

constexpr P::Row kRows[] = {
    {"acceptApiVersion2", &P::acceptApiVersion2, Type::Bool},
    {"authenticationMechanisms", &P::authenticationMechanisms, Type::Array, 0, true},
    {"cursorTimeoutMillis", &P::cursorTimeoutMillis, Type::Int64},
    {"dashboardAnswerMillis", &P::dashboardAnswerMillis, Type::Int32, 1, false, 300'000},
    {"enableLocalhostAuthBypass", &P::enableLocalhostAuthBypass, Type::Bool, 0, true},
    {"enableTestCommands", &P::enableTestCommands, Type::Bool, 0, true},
    {"httpTimeoutMillis", &P::httpTimeoutMillis, Type::Int32, 1},
    {"localLogicalSessionTimeoutMinutes", &P::localLogicalSessionTimeoutMinutes, Type::Int32, 0, true},
    {"maxCursors", &P::maxCursors, Type::Int32, 1},
    {"maxMemory", &P::maxMemory, Type::Int64, kLeastMemoryLimit, false, kMostMemoryLimit},
    {"maxSessions", &P::maxSessions, Type::Int32, 1, true},
    // Transactions never wait for a lock, so this one has no effect. Test suites set it all the same.
    {"maxTransactionLockRequestTimeoutMillis", &P::maxTransactionLockRequestTimeoutMillis, Type::Int32, -1},
    {"memoryReject", &P::memoryReject, Type::Int32, 1, false, 100},
    {"memoryWarn", &P::memoryWarn, Type::Int32, 1, false, 100},
    {"preAuthMaximumMessageSizeBytes", &P::preAuthMaximumMessageSizeBytes, Type::Int32, 1024},
    {"preAuthTimeoutMillis", &P::preAuthTimeoutMillis, Type::Int32, 1},
    {"requireApiVersion", &P::requireApiVersion, Type::Bool},
    {"scramIterationCount", &P::scramIterationCount, Type::Int32, 5000, false, kMostIterations},
    {"scramSHA256IterationCount", &P::scramSha256IterationCount, Type::Int32, 5000, false, kMostIterations},
    {"transactionLifetimeLimitSeconds", &P::transactionLifetimeLimitSeconds, Type::Int32, 1},
    {"transactionSizeLimitBytes", &P::transactionSizeLimitBytes, Type::Int64, 1},
    {"ttlMonitorEnabled", &P::ttlMonitorEnabled, Type::Bool},
};

}  // namespace

std::span<const P::Row> Parameters::table() { return kRows; }

const P::Row* Parameters::find(std::string_view name) {
  for (const Row& row : kRows) {
    if (row.name == name) return &row;
  }
  return nullptr;
}

bool Parameters::allowsMechanism(std::string_view name) const {
  return (authenticationMechanisms & bitOfMechanism(name)) != 0;
}

Value Parameters::get(const Row& row) const {
  const int64_t value = (this->*row.member).load();
  if (row.type == Type::Bool) return value != 0;
  if (row.type == Type::Array) return listMechanisms(value);
  return row.type == Type::Int32 ? Value::narrowest(value) : Value(value);
}

void Parameters::set(const Row& row, Value value) {
  if (row.type == Type::Array)
    return void(this->*row.member = parseMechanisms(value.isString() ? value.asString() : describe(value)));
  if (row.type == Type::Bool && value.isBoolOrNumber()) {
    this->*row.member = value.isTruthy() ? 1 : 0;
    return;
  }
  if (row.member == &P::maxMemory && value.isString()) {
    if (const auto bytes = parseByteSize(value.asString())) value = *bytes;
  }
  const int64_t highest =
      row.type == Type::Int32 ? std::min<int64_t>(row.highest, std::numeric_limits<int32_t>::max()) : row.highest;
  if (!value.isNumber() || value.toInt64() < row.lowest || value.toInt64() > highest) {
    fail(ErrorCode::BadValue, "Invalid value for parameter {}: {}", row.name, describe(value));
  }
  this->*row.member = value.toInt64();
}

void Parameters::setFromText(std::string_view assignment) {
  const size_t equals = assignment.find('=');
  if (equals == std::string_view::npos)
    fail(ErrorCode::BadValue, "--setParameter takes name=value, not '{}'", assignment);
  const Row* row = find(assignment.substr(0, equals));
  if (row == nullptr) fail(ErrorCode::BadValue, "Unknown --setParameter '{}'", assignment.substr(0, equals));
  set(*row, parameterValueOf(assignment.substr(equals + 1)));
}

Value parameterValueOf(std::string_view text) {
  if (equalIgnoringCase(text, "true") || equalIgnoringCase(text, "false")) return equalIgnoringCase(text, "true");
  int64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size() ? Value(number) : Value(text);
}

}  // namespace mayfly
