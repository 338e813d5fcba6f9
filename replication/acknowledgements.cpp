#include "replication/acknowledgements.hpp"

#include <algorithm>
#include <set>

namespace mayfly {
namespace {

[[noreturn]] void failSteppedDown() {
  fail(ErrorCode::PrimarySteppedDown, "Primary stepped down while waiting for replication");
}

}  // namespace

bool Quorum::isMetAt(LogIndex index, const SetConfig& config, std::span<const LogIndex> held) const {
  for (const Field& tag : tags) {
    std::set<std::string_view> values;
    for (size_t at = 0; at < held.size(); ++at) {
      const Value value = config.members[at].tags[tag.name];
      if (held[at] >= index && value.isString()) values.insert(value.asString());
    }
    if (std::ssize(values) < tag.value.toInt64()) return false;
  }
  return std::ranges::count_if(held, [&](LogIndex last) { return last >= index; }) >= members;
}

bool Acknowledgements::awaitWrites(Operation& operation, int64_t term, const Quorum& quorum, Instant until) {
  const bool isMajority = quorum.isMajority();
  LogIndex target = engine_.latest()->position.index;
  {
    const std::lock_guard lock(mutex_);
    // A rollback may have shortened the log before it was read.
    if (lastWritten_) target = *lastWritten_;
  }
  return (isMajority ? onCommit_ : onProgress_).wait(operation, until, [&] {
    const std::lock_guard lock(mutex_);
    if (term_ != term) failSteppedDown();
    if (isMajority ? commit_ >= target || isAloneIn(term) : quorum.isMetAt(target, *config_, held_)) return true;
    if (lastWritten_) failSteppedDown();
    return false;
  });
}

void Acknowledgements::awaitRead(Operation& operation, int64_t term, uint64_t read) {
  onProgress_.wait(operation, Instant::never(), [&] {
    const std::lock_guard lock(mutex_);
    if (term_ != term || (lastWritten_ && confirmedRead_ < read)) failSteppedDown();
    return confirmedRead_ >= read;
  });
}

void Acknowledgements::awaitFollowers(Operation& operation, Instant until) {
  const LogIndex target = engine_.latest()->position.index;
  onProgress_.wait(operation, until, [&] {
    const LogIndex start = engine_.log().window().start.index;
    const std::lock_guard lock(mutex_);
    return lastWritten_ || std::ranges::none_of(held_, [&](LogIndex last) { return last >= start && last < target; });
  });
}

void Acknowledgements::report(int64_t term, LogIndex commit, bool isAlone, const SetConfigRef& config,
                              std::span<const LogIndex> held) {
  bool hasCommitted = false;
  {
    const std::lock_guard lock(mutex_);
    if (std::exchange(term_, term) != term) lastWritten_.reset();
    hasCommitted = std::exchange(commit_, commit) != commit || isAlone;
    aloneIn_ = isAlone ? term : 0;
    if (config_ != config) config_ = config;
    held_.assign(held.begin(), held.end());
  }
  if (hasCommitted) onCommit_.wakeAll();
  onProgress_.wakeAll();
}

void Acknowledgements::confirmRead(uint64_t read) {
  {
    const std::lock_guard lock(mutex_);
    confirmedRead_ = read;
  }
  onProgress_.wakeAll();
}

void Acknowledgements::endReign() {
  {
    const std::lock_guard lock(mutex_);
    if (lastWritten_) return;
    aloneIn_ = 0;
    lastWritten_ = engine_.latest()->position.index;
    commit_ = engine_.committed()->position.index;
  }
  onCommit_.wakeAll();
  onProgress_.wakeAll();
}

}  // namespace mayfly
