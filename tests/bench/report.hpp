// The figures of one run, printed as a Markdown table with mongod's ratio to Mayfly.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "tests/bench/server.hpp"

namespace mayfly::bench {

enum class Unit { Micros, Bytes, Factor };

class Report {
 public:
  // Less is better in every row. `target` is the least ratio that passes, or zero.
  void record(std::string_view title, Unit unit, ServerKind server, double figure, double target = 0);
  void print() const;
  // A row that lacks Mayfly's figure or mongod's is not judged.
  bool meetsTargets() const;

 private:
  struct Row {
    std::string title;
    Unit unit;
    double target;
    std::map<ServerKind, double> figures;

    bool hasRatio() const { return figures.contains(ServerKind::Mayfly) && figures.contains(ServerKind::Mongod); }
    double ratio() const { return figures.at(ServerKind::Mongod) / figures.at(ServerKind::Mayfly); }
    bool missesTarget() const { return hasRatio() && ratio() < target; }
    std::string cell(ServerKind server) const;
    std::string verdict() const;
  };

  std::vector<Row> rows_;
};

}  // namespace mayfly::bench
