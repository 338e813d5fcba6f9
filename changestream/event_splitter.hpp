// EventSplitter: $changeStreamSplitLargeEvent. It deals the top-level fields of an event that no reply could hold into
// fragments, the smallest fields first. Belongs to one operation at a time.
#pragma once

#include <vector>

#include "changestream/resume_token.hpp"
#include "core/builder.hpp"

namespace mayfly {

class EventSplitter {
 public:
  // `start` is the token that the stream resumes from, if any.
  explicit EventSplitter(const std::optional<ResumeToken>& start);

  // Takes up an event, which must last until its last fragment has been made. False if it needs no splitting.
  bool split(DocView event, const ResumeToken& token);
  bool hasMore() const { return next_ < fragments_.size(); }
  // It lasts until the next call.
  DocView nextFragment();
  // While there are more: the token of the fragment before them.
  const ResumeToken& position() const { return position_; }

 private:
  std::optional<ResumeToken> resumedFragment_;
  std::vector<std::vector<Field>> fragments_;
  size_t next_ = 0;
  ResumeToken position_;
  Builder fragment_;
};

}  // namespace mayfly
