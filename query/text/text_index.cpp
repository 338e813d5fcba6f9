#include "query/text/text_index.hpp"

#include <cmath>
#include <unordered_map>

#include "core/builder.hpp"
#include "core/field_path.hpp"
#include "core/text.hpp"
#include "query/text/tokenizer.hpp"

namespace mayfly {
namespace {

constexpr std::string_view kEverything = "$**";
constexpr int64_t kHeaviestWeight = 99'999;

using Weights = std::map<std::string_view, int32_t>;

void require(bool condition, std::string_view problem) {
  if (!condition) fail(ErrorCode::CannotCreateIndex, "Error in text index specification: {}", problem);
}

// Puts `_fts` and `_ftsx` in the place of the text fields, which go to `weights`.
Document completeKey(DocView key, Weights& weights) {
  Builder out;
  const bool isComplete = key.has("_fts");
  require(!isComplete || key["_fts"].isString(), "_fts is reserved");
  std::string_view previous;
  bool seenText = false;
  bool pastText = false;
  for (const auto& [path, kind] : key) {
    require((path == "_ftsx") == (previous == "_fts"), "_ftsx must follow _fts");
    previous = path;
    if (path == "_ftsx") {
      require(kind.toExactInt64() == 1, "_ftsx must be 1");
    } else if (kind.isString()) {
      require(!pastText && (!isComplete || path == "_fts"), "'text' fields in index must all be adjacent");
      if (!std::exchange(seenText, true)) out.add({{"_fts", "text"}, {"_ftsx", 1}});
      if (!isComplete) weights[path] = 1;
    } else {
      require(std::abs(kind.toDouble()) == 1, "other fields must be 1 or -1");
      pastText = seenText;
      out.add(path, kind);
    }
  }
  require(previous != "_fts", "_ftsx must follow _fts");
  return Document(out.finish());
}

void readWeights(Value given, Weights& weights) {
  if (given.isIdenticalTo(kEverything)) {
    weights[kEverything] = 1;
  } else if (!given.isMissing()) {
    if (!given.isContainer() && !given.isString()) fail(ErrorCode::TypeMismatch, "'weights' must be an object");
    require(given.isObject(), "'weights' must be an object");
    for (const auto& [path, weight] : given.asDocument()) {
      require(weight.isNumber() && weight.toInt64() > 0 && weight.toInt64() <= kHeaviestWeight,
              "a weight must be a number from 1 to 99999");
      weights[path] = static_cast<int32_t>(weight.toInt64());
    }
  }
  require(!weights.empty(), "'weights' must specify fields or the wildcard");
  for (const auto& [path, weight] : weights) {
    for (std::optional rest = path; rest && path != kEverything; rest = PathStep(*rest).rest)
      require(!PathStep(*rest).name.empty() && !rest->starts_with('$'), "a weight's path has an empty part or a $");
  }
}

// Repeats count half as much each time, and a term counts more the more of its string it is.
void addScores(std::string_view text, const Tokenizer& tokenizer, double weight,
               std::unordered_map<std::string, double>& scores) {
  constexpr double kWholeStringBonus = 1.1;
  std::unordered_map<std::string, int> counts;
  int total = 0;
  std::string next;
  for (std::string_view rest = text; tokenizer.next(rest, next); ++total) ++counts[next];
  for (const auto& [term, count] : counts) {
    const double frequency = 2 - std::ldexp(1, 1 - count);
    const double share = 0.5 * count / total + 0.5;
    scores[term] += weight * frequency * share * (equalIgnoringCase(text, term) ? kWholeStringBonus : 1);
  }
}

}  // namespace

Document TextIndex::completeSpec(DocView spec) {
  Weights weights;
  const Document key = completeKey(spec["key"].asDocument(), weights);
  readWeights(spec["weights"], weights);
  const auto given = [&](std::string_view name, Value usual) { return spec.has(name) ? spec[name] : usual; };
  const Value language = given("default_language", "english");
  require(Language::find(language.asString()) != nullptr, "default_language is not valid");
  const std::string_view field = given("language_override", "language").asString();
  require(!field.empty() && field.front() != '$' && field.find('.') == std::string_view::npos,
          "language_override is not valid");
  const int64_t version = given("textIndexVersion", 3).toInt64();
  require(version >= 1 && version <= 3, "bad textIndexVersion");
  Builder out;
  out.add("key", key.view());
  out.addObject("weights", [&] {
    for (const auto& [path, weight] : weights) out.add(path, weight);
  });
  out.add(
      {{"default_language", language}, {"language_override", field}, {"textIndexVersion", Value::narrowest(version)}});
  return Document(out.finish());
}

TextIndex::TextIndex(DocView spec)
    : readsEverything_(spec["weights"].asDocument().has(kEverything)),
      language_(Language::find(spec["default_language"].asString())),
      languageField_(spec["language_override"].asString()),
      version_(spec["textIndexVersion"].asInt32()) {
  for (const auto& [path, weight] : spec["weights"].asDocument()) {
    if (path != kEverything) weights_.emplace(path, weight.toDouble());
  }
  for (auto field = spec["key"].asDocument().begin(); field->name != "_fts"; ++field) ++termField_;
}

std::vector<std::string_view> TextIndex::inputs() const {
  if (readsEverything_) return {};
  std::vector<std::string_view> names{languageField_};
  for (const auto& [path, weight] : weights_) names.push_back(PathStep(path).name);
  return names;
}

void TextIndex::forEachString(DocView document, const StringVisitor& visit) const {
  std::string path;
  walkObject(document, path, *language_, visit);
}

void TextIndex::walkObject(DocView object, std::string& path, const Language& outer, const StringVisitor& visit) const {
  const Value named = object[languageField_];
  if (!named.isMissing() && !named.isString())
    fail(ErrorCode{17261}, "found language override field in document with non-string type");
  const Language* language = named.isMissing() ? &outer : Language::find(named.asString());
  if (language == nullptr) fail(ErrorCode{17262}, "language override unsupported: {}", named.asString());
  const size_t length = path.size();
  for (const auto& [name, value] : object) {
    if (readsEverything_ && name == languageField_) continue;
    walkValue(value, path.append(name), *language, visit);
    path.resize(length);
  }
}

void TextIndex::walkValue(Value value, std::string& path, const Language& language, const StringVisitor& visit) const {
  if (value.isString()) {
    const auto weight = weights_.find(path);
    if (weight != weights_.end() || readsEverything_)
      visit(value.asString(), language, weight != weights_.end() ? weight->second : 1);
  } else if (value.isArray()) {
    for (const Value element : value.asArray()) {
      if (readsEverything_ || !element.isArray()) walkValue(element, path, language, visit);
    }
  } else if (value.isObject()) {
    const auto below = weights_.lower_bound(path += '.');
    if (readsEverything_ || (below != weights_.end() && below->first.starts_with(path)))
      walkObject(value.asDocument(), path, language, visit);
    path.pop_back();
  }
}

void TextIndex::forEachKey(const IndexDefinition& index, DocView document, MultikeyPaths& arrays,
                           const KeyVisitor& visit) const {
  std::vector<Value> parts(index.fields.size());
  for (size_t at = 0; at < parts.size(); ++at) {
    if (index.fields[at].holds != IndexField::Holds::Value) continue;
    uint64_t met = 0;
    parts[at] = indexedValuesAt(index.fields[at].path, document, met).front();
    if (met != 0)
      fail(ErrorCode::CannotBuildIndexKeys, "Field '{}' of text index contains an array", index.fields[at].path);
  }
  std::unordered_map<std::string, double> scores;
  std::optional<Tokenizer> tokenizer;
  forEachString(document, [&](std::string_view text, const Language& language, double weight) {
    if (!tokenizer || &tokenizer->language() != &language) tokenizer.emplace(language, version_);
    addScores(text, *tokenizer, weight, scores);
  });
  if (scores.size() > 1) {
    arrays.resize(parts.size());
    arrays[termField_] = multikeyBit(0);
  }
  for (const auto& [term, score] : scores) {
    parts[termField_] = term;
    parts[termField_ + 1] = score;
    visit(parts);
  }
}

}  // namespace mayfly
