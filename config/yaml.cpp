#include "config/yaml.hpp"

#include <fmt/core.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <map>
#include <sstream>

#include "config/settings.hpp"

namespace mayfly {
namespace {

// Both count what aliases repeat.
constexpr size_t kMostItems = 10'000;
constexpr size_t kMostTextBytes = 4 * kLargestYaml;
constexpr size_t kDeepest = 16;
constexpr size_t kLongestKey = 256;

struct Fault {
  int line;
  std::string message;
};

struct Event {
  enum class Kind : uint8_t { Null, Scalar, List, Map, End };

  Kind kind;
  int line;
  std::string text;
};

// Takes the parser's events, with each alias replaced by what it stands for, and stops it at the first limit.
class Recorder : public YAML::EventHandler {
 public:
  const std::vector<Event>& events() const { return events_; }

  void OnDocumentStart(const YAML::Mark& mark) override {
    // At a stray comma the parser would start empty documents for ever.
    if (++documents_ > 2) throw Fault{mark.line + 1, "this is not valid YAML"};
  }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    if (!open_.empty()) addLeaf({Event::Kind::Null, mark.line + 1}, anchor);
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override {
    // The first two are the tags of plain and of quoted text.
    if (tag != "?" && tag != "!" && tag != "tag:yaml.org,2002:str" && tag != "tag:yaml.org,2002:int")
      throw Fault{mark.line + 1, "a value that begins with '!' needs quotes"};
    if (value.find('\0') != std::string::npos) throw Fault{mark.line + 1, "a value cannot hold a NUL character"};
    addLeaf({Event::Kind::Scalar, mark.line + 1, value}, anchor);
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) throw Fault{mark.line + 1, "an alias cannot stand inside its own anchor"};
    for (size_t at = found->second.first; at < found->second.second; ++at)
      add({events_[at].kind, mark.line + 1, events_[at].text});
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open({Event::Kind::List, mark.line + 1}, anchor);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open({Event::Kind::Map, mark.line + 1}, anchor);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

 private:
  void add(Event event) {
    if (open_.empty() && !events_.empty())
      throw Fault{event.line, "a second document begins here; check the indentation, and any '---'"};
    if (events_.empty() && event.kind != Event::Kind::Map)
      throw Fault{event.line, "settings are written as 'key: value', with a space after the colon"};
    textBytes_ += event.text.size();
    if (events_.size() >= kMostItems || textBytes_ > kMostTextBytes)
      throw Fault{event.line, fmt::format("with what aliases repeat, there are more than {} items or {} bytes",
                                          kMostItems, kMostTextBytes)};
    events_.push_back(std::move(event));
  }

  void addLeaf(Event event, YAML::anchor_t anchor) {
    add(std::move(event));
    anchors_[anchor] = {events_.size() - 1, events_.size()};
  }

  void open(Event event, YAML::anchor_t anchor) {
    if (open_.size() == kDeepest) throw Fault{event.line, fmt::format("the nesting is deeper than {}", kDeepest)};
    add(std::move(event));
    open_.emplace_back(anchor, events_.size() - 1);
  }

  void close() {
    add({Event::Kind::End, events_.back().line});
    anchors_[open_.back().first] = {open_.back().second, events_.size()};
    open_.pop_back();
  }

  std::vector<Event> events_;
  size_t textBytes_ = 0;
  int documents_ = 0;
  // Each list or map that has begun, with its anchor and its first event.
  std::vector<std::pair<YAML::anchor_t, size_t>> open_;
  // Where the events of each begin and end.
  std::map<YAML::anchor_t, std::pair<size_t, size_t>> anchors_;
};

// From after a map's start to after its end. The limit on keys bounds the recursion.
const Event* flattenMap(const Event* event, const std::string& prefix, std::vector<YamlEntry>& entries) {
  while (event->kind != Event::Kind::End) {
    if (event->kind != Event::Kind::Scalar || prefix.size() + event->text.size() > kLongestKey)
      throw Fault{event->line, fmt::format("a key must be text of at most {} bytes", kLongestKey)};
    YamlEntry entry{prefix + event->text, event->line};
    const Event& value = event[1];
    event += 2;
    if (value.kind == Event::Kind::Map && event->kind != Event::Kind::End) {
      event = flattenMap(event, entry.key + ".", entries);
      continue;
    }
    if (value.kind == Event::Kind::Scalar) entry.words.push_back(value.text);
    for (entry.isList = value.kind == Event::Kind::List; entry.isList && event->kind != Event::Kind::End; ++event) {
      if (event->kind != Event::Kind::Scalar)
        throw Fault{event->line, "a list's items must be plain values; one with brackets or ': ' needs quotes"};
      entry.words.push_back(event->text);
    }
    if (entry.isList || value.kind == Event::Kind::Map) ++event;
    entries.push_back(std::move(entry));
  }
  return event + 1;
}

// Two forms of text would make yaml-cpp lose settings without a word: it overlooks an unclosed quote if the text ends
// in a line break, and a comment runs on past a lone CR.
std::string madeSafe(std::string text) {
  const bool isUtf16 = text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF");
  const size_t end = text.find_last_not_of(std::string_view(" \t\r\n\0", 5)) + 1;
  text.resize(isUtf16 ? end + end % 2 : end);
  for (size_t at = 0; at < text.size() && !isUtf16; ++at) {
    if (text[at] == '\r' && text[at + 1] != '\n') text[at] = '\n';
  }
  return text;
}

// What cannot be seen in an editor, in the lines up to the one where the parser gave up.
std::string invisibleCause(const std::string& text, int lastLine) {
  std::istringstream lines(text);
  std::string line;
  for (int number = 1; number <= lastLine && std::getline(lines, line); ++number) {
    line.resize(std::min(line.find('#'), line.size()));
    const size_t start = line.find_first_not_of(" \t\r");
    if (start != std::string::npos && line.find('\t') < start)
      return fmt::format("; line {} is indented with a tab, and YAML needs spaces", number);
    if (line.find("\u00A0") != std::string::npos) return fmt::format("; line {} has a non-breaking space", number);
  }
  return "";
}

}  // namespace

std::vector<YamlEntry> flattenYaml(const std::string& text, std::string_view name) {
  const auto refusal = [&](int line, const std::string& message) {
    return SettingsError(fmt::format("{}:{}: {}{}", name, line, message, invisibleCause(text, line)));
  };
  try {
    std::istringstream input(madeSafe(text));
    Recorder recorder;
    for (YAML::Parser parser(input); parser.HandleNextDocument(recorder);) {
    }
    std::vector<YamlEntry> entries;
    if (!recorder.events().empty()) flattenMap(recorder.events().data() + 1, "", entries);
    return entries;
  } catch (const Fault& fault) {
    throw refusal(fault.line, fault.message);
  } catch (const YAML::Exception& error) {
    // What follows a colon in yaml-cpp's messages is from the text, and may be part of a password.
    const std::string message = error.msg.substr(0, error.msg.find(':'));
    throw refusal(std::max(error.mark.line, 0) + 1, message == YAML::ErrorMsg::EOF_IN_SCALAR
                                                        ? "a quote is still open at the end"
                                                        : "this is not valid YAML: " + message);
  }
}

}  // namespace mayfly
