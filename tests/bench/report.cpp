#include "tests/bench/report.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace mayfly::bench {

void Report::record(std::string_view title, Unit unit, ServerKind server, double figure, double target) {
  auto row = std::ranges::find(rows_, title, &Row::title);
  if (row == rows_.end()) row = rows_.insert(row, {std::string(title), unit, target});
  row->figures[server] = figure;
}

void Report::print() const {
  constexpr std::string_view kLine = "| {:<52} | {:>9} | {:>9} | {:>9} | {:>7} | {:<10} |\n";
  fmt::print(kLine, "Work", "Mayfly", "mongod", "Echo", "Ratio", "Target");
  fmt::print(kLine, "---", "--:", "--:", "--:", "--:", "---");
  for (const Row& row : rows_) {
    fmt::print(kLine, row.title, row.cell(ServerKind::Mayfly), row.cell(ServerKind::Mongod), row.cell(ServerKind::Echo),
               row.hasRatio() ? fmt::format("{:.1f}x", row.ratio()) : "", row.verdict());
  }
}

bool Report::meetsTargets() const { return std::ranges::none_of(rows_, &Row::missesTarget); }

std::string Report::Row::cell(ServerKind server) const {
  if (!figures.contains(server)) return "";
  const double figure = figures.at(server);
  if (unit == Unit::Bytes) return fmt::format("{:.1f} MB", figure / 1e6);
  if (unit == Unit::Factor) return fmt::format("{:.2f}", figure);
  return figure < 1000 ? fmt::format("{:.1f} us", figure) : fmt::format("{:.1f} ms", figure / 1000);
}

std::string Report::Row::verdict() const {
  if (target == 0 || !hasRatio()) return "";
  return fmt::format("{}x {}", target, missesTarget() ? "MISSED" : "met");
}

}  // namespace mayfly::bench
