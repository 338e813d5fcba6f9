// Broker: what this member knows of its consumers and of message collections. Usable on any thread.
#pragma once

#include "changestream/dispatcher.hpp"

namespace mayfly {

class Broker {
 public:
  Broker(Engine& /*engine*/, Dispatcher& /*dispatcher*/) {}

  // Called by the housekeeper, several times a second.
  void sweep(Operation& /*operation*/, bool /*isPrimary*/) {}
};

}  // namespace mayfly
