// /api/buses and /api/traffic: the observer's statistics, as JSON or CSV.
#include <fmt/chrono.h>

#include "changestream/registrations.hpp"
#include "core/text.hpp"
#include "server/broker/messages.hpp"
#include "server/dashboard/routes.hpp"
#include "server/logging/line.hpp"

namespace mayfly {
namespace {

// In the order of Grouping.
constexpr std::array<std::string_view, 3> kGroupings = {"topic", "sender", "answerer"};
constexpr std::array kPercentiles = {50, 95, 99};

struct Row {
  Series::Tallies tallies;
  int64_t backlog = 0;
};
using Rows = std::map<std::string, Row>;

// The first choice is the default.
template <typename Choices, typename Name = std::identity>
size_t choiceOf(const Visit& visit, std::string_view parameter, const Choices& choices, Name name = {}) {
  const std::string_view given = visit.request.parameter(parameter);
  const auto found = given.empty() ? choices.begin() : std::ranges::find(choices, given, name);
  if (found == choices.end()) fail(ErrorCode::BadValue, "'{}' is no value for '{}'", given, parameter);
  return static_cast<size_t>(found - choices.begin());
}

// From the collections themselves, since a message may wait for longer than it is followed.
void countBacklog(Visit& visit, const Namespace& ns, Grouping grouping, Rows& rows) {
  const auto data = visit.node.engine.latest();
  const Collection* collection = data->find(ns);
  if (collection == nullptr) return;
  for (auto record = collection->records().first(); record.valid(); record.next()) {
    visit.operation.tick();
    const DocView message = record.value().view();
    if (!isUnprocessed(message) || !message["in_answer_to"].isNullish()) continue;
    const Value recipients = message["recipients"];
    if (grouping == Grouping::Answerer && !(recipients.isArray() && recipients.asArray().count() == 1)) continue;
    const auto row = rows.find(grouping == Grouping::Answerer ? std::string(textOf(recipients.asArray().at(0)))
                                                              : Traffic::nameOf(message, grouping));
    ++(row != rows.end() ? row->second : rows[std::string(kOtherNames)]).backlog;
  }
}

Rows gatherRows(Visit& visit, Grouping grouping, size_t period) {
  const std::string_view database = visit.bus();
  const int64_t oldest = kPeriods[period].oldestStart(wallClockNow());
  Rows rows;
  std::set<std::string, std::less<>> collections;
  visit.premises.observer.read([&](const Observations& seen) {
    const auto bus = seen.traffic.buses().find(database);
    if (bus == seen.traffic.buses().end()) return;
    collections = bus->second.collections;
    for (const auto& [key, series] : bus->second.series) {
      const Series::Tallies& all = series.tallies(period);
      if (key.first == grouping) rows[key.second].tallies = {all.lower_bound(oldest), all.end()};
    }
  });
  for (const std::string& name : collections) countBacklog(visit, {database, name}, grouping, rows);
  std::erase_if(rows, [](const auto& row) { return row.second.tallies.empty() && row.second.backlog == 0; });
  return rows;
}

void addTally(Builder& out, const Tally& tally) {
  out.add({{"messages", tally.messages}, {"answered", tally.answered}, {"unanswered", tally.unanswered}});
  for (const int percent : kPercentiles) {
    const auto millis = tally.percentile(percent);
    out.add(fmt::format("p{}", percent), millis ? Value(*millis) : Value::null());
  }
}

void addRow(Builder& out, std::string_view name, const Row& row) {
  Tally total;
  for (const auto& [start, tally] : row.tallies) total.add(tally);
  out.add({{"name", name}, {"backlog", row.backlog}});
  addTally(out, total);
  out.addArray("periods", [&] {
    for (const auto& each : row.tallies) {
      out.pushObject([&] {
        out.add("start", each.first);
        addTally(out, each.second);
      });
    }
  });
}

// A spreadsheet takes a cell for a formula by its first character, quoted or not, and may begin a cell at any
// separator.
std::string csvCell(std::string_view text) {
  std::string cell = "\"";
  bool mayBeginCell = true;
  for (const char c : asValidUtf8(text)) {
    if (mayBeginCell && std::string_view("=+-@").find(c) != std::string_view::npos) cell += '\'';
    mayBeginCell =
        std::string_view(",;\t\r\n").find(c) != std::string_view::npos || (mayBeginCell && (c == ' ' || c == '"'));
    cell += c == '"' ? std::string(2, c) : std::string(1, c);
  }
  return cell + "\"";
}

std::string toCsv(const Rows& rows, std::string_view grouping) {
  // The byte order mark makes spreadsheets read it as UTF-8.
  std::string csv =
      fmt::format("{}{},start,messages,answered,unanswered,p50_ms,p95_ms,p99_ms\r\n", kByteOrderMark, grouping);
  for (const auto& [name, row] : rows) {
    for (const auto& [start, tally] : row.tallies) {
      csv += fmt::format("{},{:%FT%TZ},{},{},{}", csvCell(name), fmt::gmtime(start / 1000), tally.messages,
                         tally.answered, tally.unanswered);
      for (const int percent : kPercentiles)
        csv += tally.answered > 0 ? fmt::format(",{}", *tally.percentile(percent)) : ",";
      csv += "\r\n";
    }
  }
  return csv;
}

}  // namespace

HttpResponse getBuses(Visit& visit) {
  std::set<std::string> databases;
  visit.premises.observer.read([&](const Observations& seen) {
    for (const auto& [database, bus] : seen.traffic.buses()) databases.insert(database);
  });
  const auto data = visit.node.engine.latest();
  if (const Collection* registrations = data->find(kRegistrations)) {
    for (auto record = registrations->records().first(); record.valid(); record.next())
      databases.emplace(Target::named(textOf(record.value()["_id"])).database);
  }
  std::erase_if(databases, [&](const std::string& each) { return !visit.may({each}, "changeStream find"); });
  Builder out;
  out.addArrayOf("buses", databases);
  out.add("state", stateName(visit.node.replica.state()));
  return jsonResponse(out.finish());
}

HttpResponse getTraffic(Visit& visit) {
  const size_t grouping = choiceOf(visit, "by", kGroupings);
  const size_t period = choiceOf(visit, "period", kPeriods, &Period::name);
  const bool isCsv = choiceOf(visit, "format", std::array<std::string_view, 2>{"json", "csv"}) == 1;
  const Rows rows = gatherRows(visit, static_cast<Grouping>(grouping), period);
  if (isCsv) return {200, "text/csv; charset=utf-8", toCsv(rows, kGroupings[grouping])};
  Builder out;
  out.add({{"periodMillis", kPeriods[period].millis},
           {"periodCount", kPeriods[period].count},
           {"time", wallClockNow().millis}});
  visit.premises.observer.read([&](const Observations& seen) {
    out.add({{"untracked", seen.traffic.untracked()}, {"missedEntries", seen.missedEntries}});
  });
  out.addArray("rows", [&] {
    for (const auto& row : rows) out.pushObject([&] { addRow(out, row.first, row.second); });
  });
  return jsonResponse(out.finish());
}

}  // namespace mayfly
