#include "changestream/event_splitter.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "core/limits.hpp"

namespace mayfly {
namespace {

// The rest is for `_id`, `splitEvent` and the reply around them.
constexpr size_t kMostFragmentBytes = kMaxDocumentBytes - 8 * 1024;

size_t sizeOf(const Field& field) { return field.name.size() + 2 + field.value.encodedSize(); }

std::vector<std::vector<Field>> dealIntoFragments(DocView event) {
  std::vector<Field> fields;
  for (const Field& field : event) {
    if (field.name != "_id" && field.name != "splitEvent") fields.push_back(field);
  }
  std::ranges::sort(fields, {}, [](const Field& field) { return std::pair(sizeOf(field), field.name); });
  std::vector<std::vector<Field>> fragments;
  size_t bytes = 0;
  for (const Field& field : fields) {
    bytes += sizeOf(field);
    if (fragments.empty() || bytes > kMostFragmentBytes) {
      fragments.emplace_back();
      bytes = sizeOf(field);
    }
    fragments.back().push_back(field);
  }
  return fragments;
}

}  // namespace

EventSplitter::EventSplitter(const std::optional<ResumeToken>& start) {
  if (start && start->fragment != ResumeToken::kWholeEvent) resumedFragment_ = start;
}

bool EventSplitter::split(DocView event, const ResumeToken& token) {
  fragment_.reset();
  fragments_.clear();
  next_ = 0;
  position_ = token;
  if (event.size() > kMostFragmentBytes) fragments_ = dealIntoFragments(event);
  if (const auto resumed = std::exchange(resumedFragment_, std::nullopt)) {
    position_.fragment = resumed->fragment;
    if (position_ != *resumed || resumed->fragment >= fragments_.size()) {
      fail(ErrorCode::ChangeStreamFatalError,
           "cannot resume from a fragment of an event that this pipeline does not split in the same way");
    }
    next_ = resumed->fragment + 1;
  }
  return !fragments_.empty();
}

DocView EventSplitter::nextFragment() {
  position_.fragment = static_cast<uint16_t>(next_);
  fragment_.reset();
  fragment_.addObject("_id", {{"_data", position_.text()}});
  fragment_.addObject("splitEvent",
                      {{"fragment", static_cast<int32_t>(next_ + 1)}, {"of", static_cast<int32_t>(fragments_.size())}});
  for (const auto& [name, value] : fragments_[next_++]) fragment_.add(name, value);
  return fragment_.finish();
}

}  // namespace mayfly
