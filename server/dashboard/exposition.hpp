// Exposition: Prometheus' text format, written one family at a time. Belongs to one thread.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace mayfly {

class Exposition {
 public:
  using Labels = std::vector<std::pair<std::string_view, std::string>>;

  // `name` is without "mayfly_". It is a counter if the name ends in "_total", and else a gauge, unless `type` is
  // given.
  void begin(std::string_view name, std::string_view help, std::string_view type = "");
  void add(const Labels& labels, double value, std::string_view suffix = "");
  // A family of one sample.
  void add(std::string_view name, std::string_view help, double value);

  // What a label may hold of anybody's text: valid UTF-8, and not much of it.
  static std::string labelOf(std::string_view text);
  std::string finish() { return std::move(text_); }

 private:
  std::string family_;
  std::string text_;
};

}  // namespace mayfly
