#include "query/catalog/wildcard_index.hpp"

#include "core/field_path.hpp"
#include "query/projection/projection.hpp"

namespace mayfly {
namespace {

constexpr std::string_view kBelowPath = ".$**";
// They follow the words of the index's fields.
constexpr size_t kPathWords = 16;

struct PathBit {
  PathBit(std::string_view path, const IndexDefinition& index) {
    const size_t hash = std::hash<std::string_view>()(path);
    word = index.fields.size() + hash / 64 % kPathWords;
    mask = uint64_t{1} << hash % 64;
  }
  size_t word;
  uint64_t mask;
};

void refuseComputedFields(DocView projection) {
  for (const auto& [path, value] : projection) {
    if (path.ends_with(".$")) fail(ErrorCode{31324}, "wildcardProjection cannot be positional");
    if (path.starts_with('$') || !(value.isObject() || value.isBoolOrNumber()))
      fail(ErrorCode{51271}, "wildcardProjection cannot have computed fields");
    if (value.isObject()) refuseComputedFields(value.asDocument());
  }
}

}  // namespace

class WildcardIndex::Walker {
 public:
  Walker(const IndexDefinition& index, std::vector<Value>& parts, MultikeyPaths& arrays, const KeyVisitor& visit)
      : index_(index), paths_(of(index)), parts_(parts), arrays_(arrays), visit_(visit) {}

  // False if it yields no key.
  bool walkFields(DocView object) {
    const size_t length = path_.size();
    bool yielded = false;
    for (const auto& [name, value] : object) {
      if (name.find('.') != std::string_view::npos) continue;
      const bool isCovered = paths_.covers(path_.append(name));
      if (isCovered || (paths_.listsCovered_ && paths_.listsDescendantOf(path_))) yielded |= walk(value, isCovered);
      path_.resize(length);
    }
    return yielded;
  }

 private:
  bool walk(Value value, bool isCovered) {
    if (!value.isArray()) return walkElement(value, isCovered);
    const PathBit bit(path_, index_);
    arrays_.resize(index_.fields.size() + kPathWords);
    arrays_[bit.word] |= bit.mask;
    bool yielded = value.asArray().empty() && walkElement(Value::undefined(), isCovered);
    for (const Value element : value.asArray()) yielded |= walkElement(element, isCovered);
    return yielded;
  }

  bool walkElement(Value value, bool isCovered) {
    if (value.isObject()) {
      path_ += '.';
      const bool yielded = walkFields(value.asDocument());
      path_.pop_back();
      if (yielded) return true;
      value = DocView();
    }
    if (!isCovered) return false;
    parts_[paths_.pathField_] = path_;
    parts_[paths_.pathField_ + 1] = value;
    visit_(parts_);
    return true;
  }

  const IndexDefinition& index_;
  const WildcardIndex& paths_;
  std::vector<Value>& parts_;
  MultikeyPaths& arrays_;
  const KeyVisitor& visit_;
  std::string path_;
};

WildcardIndex::WildcardIndex(const IndexDefinition& index, Operation& operation) {
  while (index.fields[pathField_].holds != IndexField::Holds::Label) ++pathField_;
  const std::string_view pattern = index.fields[pathField_ + 1].path;
  const Value projection = index.spec["wildcardProjection"];
  std::optional<bool> includesId;
  if (pattern.ends_with(kBelowPath)) {
    if (!projection.isMissing())
      fail(ErrorCode::FailedToParse, "'wildcardProjection' is only allowed with the key '$**'");
    listed_.emplace(pattern.substr(0, pattern.size() - kBelowPath.size()));
    listsCovered_ = true;
  } else if (projection.isObject()) {
    if (projection.asDocument().empty())
      fail(ErrorCode::FailedToParse, "'wildcardProjection' can't be an empty object");
    refuseComputedFields(projection.asDocument());
    QueryContext context(operation);
    Projection::parseForStage(projection.asDocument(), context);
    readProjection(projection.asDocument(), "", includesId);
    if (listed_.empty()) listsCovered_ = includesId == true;
  } else if (index.fields.size() > 2) {
    fail(ErrorCode::CannotCreateIndex,
         "Compound wildcard indexes on all fields must also specify 'wildcardProjection'");
  }
  if (includesId.value_or(false) == listsCovered_) listed_.emplace("_id");
  for (size_t at = 0; at < index.fields.size(); ++at) {
    if (at != pathField_ && at != pathField_ + 1) checkOrdinaryField(index.fields[at].path, projection.isObject());
  }
}

void WildcardIndex::readProjection(DocView projection, const std::string& prefix, std::optional<bool>& includesId) {
  for (const auto& [name, value] : projection) {
    const std::string path = prefix + std::string(name);
    if (value.isObject()) {
      readProjection(value.asDocument(), path + '.', includesId);
    } else if (path == "_id") {
      includesId = value.isTruthy();
    } else {
      listed_.insert(path);
      listsCovered_ = value.isTruthy();
    }
  }
}

void WildcardIndex::checkOrdinaryField(std::string_view path, bool hasProjection) const {
  if (!covers(path) && !(listsCovered_ && listsDescendantOf(path))) return;
  const int excluding = listed_.size() == 1 && listed_.contains("_id") ? 7246210 : 7246209;
  const int projecting = listsCovered_ ? 7246208 : excluding;
  fail(ErrorCode{hasProjection ? projecting : 7246204}, "the field '{}' of the index overlaps with its wildcard", path);
}

bool WildcardIndex::listsAncestorOf(std::string_view path) const {
  for (size_t end = 0; end != std::string_view::npos;) {
    end = path.find('.', end + 1);
    if (listed_.contains(path.substr(0, end))) return true;
  }
  return false;
}

bool WildcardIndex::listsDescendantOf(std::string_view path) const {
  const std::string below = std::string(path) + '.';
  const auto next = listed_.lower_bound(below);
  return next != listed_.end() && next->starts_with(below);
}

bool WildcardIndex::covers(std::string_view path) const { return listsAncestorOf(path) == listsCovered_; }

uint64_t WildcardIndex::arraysOn(std::string_view path, const IndexDefinition& definition, const Index& index) {
  uint64_t arrays = 0;
  for (size_t depth = 0, end = 0; end != std::string_view::npos; ++depth) {
    end = path.find('.', end + 1);
    const PathBit bit(path.substr(0, end), definition);
    if ((index.multikeyBits(bit.word) & bit.mask) != 0) arrays |= multikeyBit(depth);
  }
  return arrays;
}

void WildcardIndex::forEachKey(const IndexDefinition& index, DocView document, MultikeyPaths& arrays,
                               const KeyVisitor& visit) const {
  std::vector<Value> parts(index.fields.size(), Value::minKey());
  bool hasOrdinaryField = false;
  for (size_t at = 0; at < parts.size(); ++at) {
    if (at == pathField_ || at == pathField_ + 1) continue;
    uint64_t met = 0;
    parts[at] = indexedValuesAt(index.fields[at].path, document, met).front();
    if (met != 0) fail(ErrorCode{7246301}, "field {} cannot be indexed as an array (multikey)", index.fields[at].path);
    hasOrdinaryField = hasOrdinaryField || !parts[at].isMissing();
  }
  if (!Walker(index, parts, arrays, visit).walkFields(document) && hasOrdinaryField) visit(parts);
}

}  // namespace mayfly
