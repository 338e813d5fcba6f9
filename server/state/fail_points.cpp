#include "server/state/fail_points.hpp"

#include "core/arguments.hpp"
#include "core/error.hpp"
#include "core/text.hpp"
#include "query/expression/random.hpp"

namespace mayfly {

int64_t FailPoint::configure(Value mode, DocView data) {
  std::optional<int64_t> times;
  std::optional<int64_t> skip;
  std::optional<double> probability;
  if (mode.isMissing()) fail(ErrorCode::IllegalOperation, "When setting a failpoint, you must supply a 'mode'");
  if (mode.isObject()) {
    readArguments("mode", mode.asDocument(),
                  {Argument("times", times).atLeast(0),
                   Argument("skip", skip).atLeast(0),
                   {"activationProbability", probability}});
    if (!times && !skip && !probability)
      fail(ErrorCode::BadValue,
           "'mode' must be one of 'off', 'alwaysOn', '{{times:n}}', '{{skip:n}}' or '{{activationProbability:p}}'");
    if (probability && !(*probability >= 0 && *probability <= 1))
      fail(ErrorCode::BadValue, "activationProbability must be between 0.0 and 1.0");
  } else if (!mode.isString()) {
    fail(ErrorCode::TypeMismatch, "'mode' must be a string or JSON object");
  } else if (mode.asString() == "off") {
    times = 0;
  } else if (mode.asString() != "alwaysOn") {
    fail(ErrorCode::BadValue, "unknown mode: {}", describe(mode));
  }
  const std::lock_guard lock(mutex_);
  data_ = Document(data);
  times_ = times.value_or(-1);
  skip_ = skip.value_or(0);
  probability_ = probability.value_or(1);
  on_ = times_ != 0;
  return fired_;
}

Document FailPoint::fire(const std::function<bool(DocView)>& applies) {
  if (!isOn()) return {};
  const std::lock_guard lock(mutex_);
  if (times_ == 0 || (applies && !applies(data_.view()))) return {};
  if (skip_ > 0) {
    --skip_;
    return {};
  }
  if (Random().fraction() >= probability_) return {};
  if (times_ > 0) on_ = --times_ != 0;
  ++fired_;
  return data_;
}

FailPoint& FailPoints::named(std::string_view name) {
  if (name == "cutOffMembers") return cutOffMembers;
  if (name == "failCommand") return failCommand;
  if (name == "failGetMoreAfterCursorCheckout") return failGetMoreAfterCursorCheckout;
  if (name == "maxTimeAlwaysTimeOut") return maxTimeAlwaysTimeOut;
  if (name == "maxTimeNeverTimeOut") return maxTimeNeverTimeOut;
  if (name == "onPrimaryTransactionalWrite") return onPrimaryTransactionalWrite;
  if (name == "stopReplProducer") return stopReplProducer;
  failUnsupported(fmt::format("the fail point '{}'", name));
}

}  // namespace mayfly
