// Fail points: faults that a test asks for with `configureFailPoint`. Usable on any thread.
// One that is off costs a single atomic load.
#pragma once

#include <atomic>
#include <functional>
#include <mutex>

#include "core/document.hpp"

namespace mayfly {

class FailPoint {
 public:
  // `mode` is "off", "alwaysOn", {times}, {skip} or {activationProbability}. Returns how often it has fired.
  int64_t configure(Value mode, DocView data);

  bool isOn() const { return on_.load(); }
  // Its data if it fires, else null. Only an occasion that `applies` accepts counts toward its mode.
  Document fire(const std::function<bool(DocView data)>& applies = nullptr);

 private:
  std::atomic<bool> on_{false};
  std::mutex mutex_;
  Document data_;
  int64_t skip_ = 0;
  // Negative for no limit.
  int64_t times_ = -1;
  double probability_ = 1;
  int64_t fired_ = 0;
};

struct FailPoints {
  // Throws if there is none.
  FailPoint& named(std::string_view name);

  // Drops all replication traffic with the `members` that its data names.
  FailPoint cutOffMembers;
  FailPoint failCommand;
  FailPoint failGetMoreAfterCursorCheckout;
  FailPoint maxTimeAlwaysTimeOut;
  FailPoint maxTimeNeverTimeOut;
  FailPoint onPrimaryTransactionalWrite;
  FailPoint stopReplProducer;
};

// Thrown to hang up on the client without a reply.
struct HangUp {};

}  // namespace mayfly
